from lpbench.cli import main

main()
