"""The components that ship with lpbench, found by entry point like anyone's."""
