"""Reading the address of a day, a month or a year. An article that merely lies under a date is none."""

import re
from dataclasses import dataclass
from enum import Enum

from harvestry_common.urls import MAX_URL_LENGTH

MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905


class Span(Enum):
    DAY = 1
    MONTH = 31
    YEAR = 372


@dataclass(frozen=True, slots=True)
class Dated:
    family: str
    """The address up to the date, less its scheme: one calendar or archive, in all its views."""
    shape: str
    """The whole address less the date."""
    day: int
    span: Span
    number: int
    """The year, or the count of a calendar that numbers its pages."""
    surely_a_date: bool
    """Otherwise `/2150/10` may be page 10 of thread 2150."""


def day_number(year: int, month: int = 1, day: int = 1) -> int:
    """Every month has 31 days here, so that a calendar's 31st of February has its place too."""
    return year * Span.YEAR.value + (month - 1) * Span.MONTH.value + day - 1


_YEAR, _DAY = r"(?P<year>[12]\d{3})", r"(?P<day>3[01]|[012]?\d)"
_MONTH = rf"(?P<month>1[0-2]|0?[1-9]|{'|'.join(f'{each[:3]}(?:{each[3:]})?' for each in MONTHS)})"
_APART = r"(?:[-/_.]|%2f)"
_PLAIN = (
    rf"{_YEAR}{_APART}(?:month/)?{_MONTH}(?:{_APART}(?:day/)?{_DAY})?",
    rf"{_YEAR}-w(?P<week>[0-5]?\d)",
    rf"(?:{_DAY}{_APART})?{_MONTH}{_APART}{_YEAR}",
)
# These look like any other number, and so count only where the address speaks of dates.
_BARE = (
    rf"{_YEAR}(?:(?P<month>0[1-9]|1[0-2])(?P<day>3[01]|[012]\d)?)?",
    r"(?P<seconds>-?\d{9,10})",
)
_COUNTED = r"(?P<count>-?\d{1,6})"
_VIEW = r"(?:/(?:index|default|list|all|print|feed|ical|ics|day|week|month|page/\d+|-))*"
_END = rf"(?={_VIEW}(?:/|\.(?:s?html?|php|aspx?|jsp|cfm|ics))?$)"
_IN_PATH = [re.compile(rf"(?<![0-9]){each}{_END}") for each in _PLAIN]
_BARE_IN_PATH = [re.compile(rf"(?<=/){each}{_END}") for each in _BARE]
_COUNTED_IN_PATH = re.compile(rf"(?<=/){_COUNTED}{_END}")
_VALUES = [re.compile(rf"{each}(?:(?:t|\+|%20)[\d:%a.z]*)?") for each in _PLAIN]
_BARE_VALUES = [re.compile(each) for each in _BARE]
_PARTS = {
    "year": (re.compile(r"(?:.*year(?:%5d|\])?|y|yr|jahr|annee|anno|ano)"), re.compile(_YEAR)),
    "month": (re.compile(r"(?:.*month(?:%5d|\])?|m|mo|mon|monat|mois|mese?)"), re.compile(_MONTH)),
    "day": (re.compile(r"(?:.*day(?:%5d|\])?|d|dy|tag|jour|dia)"), re.compile(_DAY)),
}
_NAMES_A_DATE = re.compile(r".*(?:date|datum|fecha|day|week|month|year)|m|ym|ymd")
_CALENDAR = re.compile(r"[ck]alend|(?<![a-z])cal(?![a-z])")
_DIARY = re.compile(rf"{_CALENDAR.pattern}|agenda|event|termine|booking")
_MAY_BE_DATED = re.compile(r"(?<!\d)[12]\d{3}|[CcKk]al|(?:month|week|day)=")


def read_date(url: str) -> Dated | None:
    start = url.index("/", len("https://"))
    if len(url) > MAX_URL_LENGTH or not _MAY_BE_DATED.search(url, start):
        return None
    site = url[:start].partition("//")[2]
    path, _, query = url[start:].lower().partition("?")
    return (query and _in_query(site + path, query)) or _in_path(site, path, query) or None


def _in_path(site: str, path: str, query: str) -> Dated | None:
    diary = bool(_DIARY.search(site + path))
    forms = [*_IN_PATH, *(_BARE_IN_PATH if diary else ())]
    for form in [*forms, _COUNTED_IN_PATH] if _CALENDAR.search(path) else forms:
        if found := form.search(path):
            family = site + path[: found.start()]
            # /events/2093 is as likely an event's number.
            sure = diary and form in _IN_PATH
            return _dated(family, f"{family}*{path[found.end() :]}?{query}", found.groupdict(), sure)
    return None


def _in_query(family: str, query: str) -> Dated | None:
    diary = bool(_DIARY.search(f"{family}?{query}"))
    pairs = [each.partition("=")[::2] for each in re.split("[&;]", query)]
    parts: dict[str, str] = {}
    whole: dict[str, str] = {}
    counted: dict[str, str] = {}
    rest = []
    for name, value in pairs:
        part = next((key for key, (a, b) in _PARTS.items() if a.fullmatch(name) and b.fullmatch(value)), None)
        named = _NAMES_A_DATE.fullmatch(name) or (diary and name in ("time", "start", "from", "t", "ts"))
        forms = [*_VALUES, *(_BARE_VALUES if named else ())]
        if part:
            parts[part] = value
        elif found := next(filter(None, (form.fullmatch(value) for form in forms)), None):
            whole = whole or found.groupdict()
        elif not (name in ("month", "week", "day") or (name == "offset" and _CALENDAR.search(family))):
            rest.append(f"{name}={value}")
        if name in ("month", "week", "day", "offset") and re.fullmatch(_COUNTED, value):
            counted = {"count": value} if name != "offset" or _CALENDAR.search(family) else counted
    date = parts if "year" in parts else whole or counted
    return _dated(family, f"{family}?{'&'.join(rest)}", date, diary) if date else None


def _dated(family: str, shape: str, parts: dict[str, str], sure: bool) -> Dated:
    if count := parts.get("count"):
        return Dated(family, shape, int(count) * Span.MONTH.value, Span.MONTH, int(count), False)
    if seconds := parts.get("seconds"):
        years = 1970 + int(seconds) / 31_556_952
        return Dated(family, shape, int(years * Span.YEAR.value), Span.MONTH, int(years), False)
    year, month, day = int(parts["year"]), parts.get("month"), parts.get("day")
    if week := parts.get("week"):
        return Dated(family, shape, day_number(year, 1, 7 * int(week)), Span.MONTH, year, sure)
    if not month:
        return Dated(family, shape, day_number(year), Span.YEAR, year, sure)
    number = int(month) if month.isdecimal() else [each[:3] for each in MONTHS].index(month[:3]) + 1
    span = Span.DAY if day else Span.MONTH
    return Dated(family, shape, day_number(year, number, int(day or 1)), span, year, sure)
