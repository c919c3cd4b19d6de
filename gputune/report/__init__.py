"""The report: one page that works offline, and its figures for a paper. It is drawn from a run alone."""

from gputune.report.page import write_report

__all__ = ["write_report"]
