"""The paper's claims."""

from rcov.reports.rates import Row
from rcov.reports.records import Results
from rcov.reports.text import Table


def claims_table(results: Results, rows: list[Row]) -> Table:
    raise NotImplementedError
