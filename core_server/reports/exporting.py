"""A report as a file, with figures as plain numbers and times on the reader's clock."""

from typing import Any
from zoneinfo import ZoneInfo

from core_server import spreadsheets
from core_server.mail.outbox import Enclosure
from core_server.reports.catalogue import Answer
from core_server.reports.declaring import Column, Kind, Link
from core_server.reports.models import FileType

MOST_ROWS = 10_000
"""In an Excel file, in print and in mail."""
MOST_CSV_ROWS = 100_000


def export(answer: Answer, file_type: FileType, *, by_mail: bool = False) -> Enclosure:
    """Without the total, which would count double in a spreadsheet."""
    if by_mail:
        rows = answer.all_rows(MOST_ROWS, "an email")
    elif file_type is FileType.CSV:
        rows = answer.all_rows(MOST_CSV_ROWS, "a CSV file")
    else:
        rows = answer.all_rows(MOST_ROWS, "an Excel file")
    report, inquiry = answer.report, answer.inquiry
    headings = [_heading(each, inquiry.zone) for each in report.columns]
    kinds = [each.kind for each in report.columns]
    cells = ([_cell(*pair, inquiry.zone) for pair in zip(kinds, row, strict=True)] for row in rows)
    days = f"{inquiry.period.first}-to-{inquiry.period.last}" if report.has_period else inquiry.today
    name = f"{report.name}-{days}.{file_type}"
    if file_type is FileType.CSV:
        return Enclosure(name, spreadsheets.CSV_TYPE, spreadsheets.csv_bytes(headings, cells))
    return Enclosure(name, spreadsheets.XLSX_TYPE, spreadsheets.xlsx_bytes(headings, cells))


def _heading(column: Column, zone: ZoneInfo) -> str:
    unit = {Kind.BYTES: "bytes", Kind.SECONDS: "seconds", Kind.PERCENT: "%", Kind.TIME: zone.key}.get(
        column.kind
    )
    return f"{column.heading} ({unit})" if unit else column.heading


def _cell(kind: Kind, value: Any, zone: ZoneInfo) -> object:
    if isinstance(value, Link):
        return value.value
    if value is not None and kind is Kind.TIME:
        return value.astimezone(zone)
    return round(value) if value is not None and kind is Kind.SECONDS else value
