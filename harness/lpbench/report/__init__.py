"""The report, drawn from stored results alone."""

from lpbench.report.writing import write_report

__all__ = ["write_report"]
