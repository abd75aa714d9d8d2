"""Dates and times that are written as text: recognising them, and putting them in order."""

import polars as pl

from treegen.data.notation import BadCell

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH_ENDINGS = "uary|ruary|ch|il|e|y|ust|t|tember|ober|ember"
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})(?:{_MONTH_ENDINGS})?\.?"
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
_TIME = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))? ?(?P<half>[ap]m)? ?"
    r"(?:z|utc|gmt|(?P<zone>[+-]\d\d):?(?P<zone_minute>\d{0,2}))?"
)
# `first` and `other` are the day and the month, in an order that only the whole column shows.
_DAYS = (
    r"(?P<year>(?:19|20)\d\d)[-/.年](?P<month>[01]?\d)[-/.月](?P<day>[0-3]?\d)日?",
    r"(?P<year>(?:19|20)\d\d)[-/](?P<month>0[1-9]|1[0-2])",
    r"(?P<month>0[1-9]|1[0-2])/(?P<year>(?:19|20)\d\d)",
    r"(?P<first>[0-3]?\d)[-/.](?P<other>[0-3]?\d)[-/.](?P<year>(?:19|20)\d\d)",
    r"(?P<first>[0-3]?\d)/(?P<other>[0-3]?\d)/(?P<year>\d\d)",
    r"(?P<first>[0-3]\d)-(?P<other>[0-3]\d)-(?P<year>\d\d)",
    r"(?P<day>[0-3]\d)\.(?P<month>0[1-9]|1[0-2])\.(?P<year>\d\d)",
    rf"(?P<day>[0-3]?\d)[ -]?{_MONTH}[ -]?(?P<year>(?:\d\d){{1,2}})",
    rf"{_MONTH} (?P<day>[0-3]?\d),? (?P<year>\d{{4}})",
    rf"{_MONTH}[ -](?P<year>(?:19|20)\d\d)",
    # As a spreadsheet writes a month.
    rf"{_MONTH}-(?P<year>\d\d)",
)
_FORMS = (
    *(rf"(?i)^(?:{_WEEKDAY})?{day}(?:,?[ t]{_TIME})?$" for day in _DAYS),
    r"^(?P<hour>\d\d):(?P<minute>\d\d):(?P<second>\d\d(?:\.\d+)?)$",
)
# From the end of a date on. Every engine reads this pattern alike.
TIME_OF_DAY = ",?[ Tt][0-9]{1,2}:.*"
_ISO = r"^\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d:\d\d(?:\.\d+)?Z?)?$"
_FIELDS = ("year", "month", "day", "first", "other", "hour", "minute", "second", "half")
_ZONE_FIELDS = ("zone", "zone_minute")
# As in POSIX, a year of two digits is in the 1900s from this one up.
_FIRST_OLD_YEAR = 69
_ADVICE = "write dates as 2024-01-31"


def are_dates(text: pl.Series) -> pl.Series:
    return text.str.contains("|".join(f"(?:{_unnamed(form)})" for form in _FORMS)).fill_null(False)


def are_iso(text: pl.Series) -> bool:
    """Whether every cell is in the form that all engines read alike."""
    return bool(text.str.contains(_ISO).all())


def _unnamed(form: str) -> str:
    for field in (*_FIELDS, *_ZONE_FIELDS):
        form = form.replace(f"?P<{field}>", "?:")
    return form


def parse_dates(name: str, text: pl.Series) -> pl.Series:
    """Cleaned cells as seconds since 1970, and null where missing."""
    fields = _fields(text)
    year = _number("year", 1970)
    year += pl.when(year >= 100).then(0).when(year >= _FIRST_OLD_YEAR).then(1900).otherwise(2000)
    day, month = ("first", "other") if _is_day_first(name, text, fields) else ("other", "first")
    months = {word: str(number) for number, word in enumerate(_MONTHS, 1)}
    date = pl.format(
        "{}-{}-{}",
        year.cast(pl.Int64),
        pl.coalesce(pl.col("month").str.to_lowercase().replace(months), month, pl.lit("1")),
        pl.coalesce("day", day, pl.lit("1")),
    ).str.to_date("%Y-%m-%d", strict=False)
    half, hour = pl.col("half").str.to_lowercase(), _number("hour")
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    zone_sign = pl.when(pl.col("zone").str.starts_with("-")).then(-1).otherwise(1)
    minutes = 60 * (hour - _number("zone")) + _number("minute") - zone_sign * _number("zone_minute")
    seconds = fields.select(
        pl.when(pl.any_horizontal(pl.all().is_not_null())).then(
            date.dt.epoch("s") + 60 * minutes + _number("second")
        )
    ).to_series()
    if len(strays := text.filter(text.is_not_null() & seconds.is_null())):
        raise BadCell(name, strays[0], f"is not a real date or time; {_ADVICE}")
    return seconds


def months_of(name: str, text: pl.Series) -> pl.Series | None:
    """Cleaned cells with each date as its month, as in `2024-01`; None unless most are dates.

    It is the month as written, whatever the time zone.
    """
    days = text.str.replace(TIME_OF_DAY, "")
    is_day = are_dates(days) & ~days.str.contains(":", literal=True)
    if 2 * is_day.sum() <= text.count():
        return None
    seconds = parse_dates(name, days.set(~is_day.fill_null(False), None))
    return pl.from_epoch(seconds.cast(pl.Int64), "s").dt.to_string("%Y-%m").fill_null(text)


def _fields(text: pl.Series) -> pl.DataFrame:
    """A column of text for each field, which is null where a cell's form has no such field."""
    fields = dict.fromkeys((*_FIELDS, *_ZONE_FIELDS), text.clear(len(text)))
    for form in _FORMS:
        if text.str.contains(form).any():
            for found in text.str.extract_groups(form).struct.unnest():
                fields[found.name] = fields[found.name].fill_null(found)
    return pl.DataFrame(fields)


def _number(field: str, default: int = 0) -> pl.Expr:
    return pl.col(field).str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(default)


def _is_day_first(name: str, text: pl.Series, fields: pl.DataFrame) -> bool:
    first, other = fields["first"].cast(pl.Int8), fields["other"].cast(pl.Int8)
    if (first > 12).any() or (other > 12).any() or not (first != other).any():
        return bool((first > 12).any())
    cell = text.filter(first != other).sort()[0]
    raise BadCell(name, cell, f"could have the day or the month first; {_ADVICE}")
