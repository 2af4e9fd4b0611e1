"""Dates, as people and programs write them."""

import re
import warnings
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta

from fgray.core.errors import FgrayError

_ABSENT = {"", "-", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "unknown"}
_ISO = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)")
_EITHER_ORDER = re.compile(r"(\d\d?)[-/. ]+(\d\d?)[-/. ]+(\d{4}|\d\d)(?!\d)")
_SPREADSHEET_EPOCH = date(1899, 12, 30)


def parse_dates(
    written: Sequence[str | None], order: str | None, where: str, first_row: int, *, strict: bool
) -> list[date | None]:
    """The day of each value. One that is unclear stops the reading if `strict`, and is None otherwise."""
    values = {value: value.strip() for value in written if value and value.strip().lower() not in _ABSENT}
    order = order or _evident_order(list(values.values()))
    days: dict[str | None, date] = {}
    for value, stripped in values.items():
        try:
            days[value] = _day(stripped, order)
        except (ValueError, OverflowError, OSError, FgrayError) as error:
            if strict:
                unread = "is not a date. Write it as 2024-01-31, or leave dates out with --date-column ''."
                why = error if isinstance(error, FgrayError) else unread
                row = first_row + written.index(value) + 1
                raise FgrayError(f"{where}, row {row}: {value[:60]!r} {why}") from None
    return [days.get(value) for value in written]


def _evident_order(values: list[str]) -> str | None:
    """The order that a value such as 25/01/2024 proves, unless another contradicts it."""
    pairs = [(int(found[1]), int(found[2])) for found in map(_EITHER_ORDER.match, values) if found]
    day_first, month_first = any(a > 12 for a, _ in pairs), any(b > 12 for _, b in pairs)
    return None if day_first == month_first else "day-first" if day_first else "month-first"


def _day(value: str, order: str | None) -> date:
    if len(value) > 100:
        raise ValueError(value)
    if found := _ISO.match(value):
        return date(*map(int, found.groups()))
    if re.fullmatch(r"\d{5}(\.\d+)?", value):
        return _SPREADSHEET_EPOCH + timedelta(days=float(value))
    if re.fullmatch(r"(\d{9,10}|\d{13})(\.\d+)?", value):  # Unix seconds or milliseconds
        seconds = float(value)
        return datetime.fromtimestamp(seconds / 1000 if seconds > 1e11 else seconds, UTC).date()
    if found := _EITHER_ORDER.match(value):
        a, b, year = found.groups()
        if order is None and int(a) != int(b):
            raise FgrayError("could be day or month first. Pass --date-order day-first or month-first.")
        layout = ("%d %m " if order == "day-first" else "%m %d ") + ("%Y" if len(year) == 4 else "%y")
        return datetime.strptime(f"{a} {b} {year}", layout).date()
    from dateutil import parser

    with warnings.catch_warnings(action="ignore"):  # of time zone names, which do not change the day written
        one, other = (parser.parse(value, default=datetime(2000 + n, n, n)).date() for n in (1, 3))
    if one != other:  # the default filled in a missing day, month or year
        raise ValueError(value)
    return one
