"""Proved and measured bounds on a run, and the report that sets all bounds beside real runs."""

from .descent import Constants, best_of_runs, sgd_bound, sgd_step
from .findings import Finding, Report
from .measuring import measured
from .one_layer import proved, proved_constants
from .printed import published
from .reporting import report

__all__ = [
    "Constants",
    "Finding",
    "Report",
    "best_of_runs",
    "measured",
    "proved",
    "proved_constants",
    "published",
    "report",
    "sgd_bound",
    "sgd_step",
]
