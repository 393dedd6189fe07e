"""A column of times. Its format is found from a few cells, and polars then parses them all."""

import re
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from seqkit.arrays import Array
from seqkit.config import FileOptions
from seqkit.data.cells import MONTH, is_number, name_key
from seqkit.data.tables.numbers import read_numbers
from seqkit.data.tables.table import Table, texts
from seqkit.errors import SeqkitError

DAY = 86_400
# Numbers that count time: their seconds for each unit, their zero, and the range of likely values.
COUNTED = {
    "unix seconds": (1.0, 0.0, 3e8, 4e9),
    "unix milliseconds": (1e-3, 0.0, 3e11, 4e12),
    "excel days": (DAY, -25_569.0 * DAY, 15_000, 70_000),
}
_ZONE = r"(?i)\s*(?:(?:gmt|utc)?\s?([+-])(\d\d?):?(\d\d)?(?: \(.*\))?|z|gmt|utc)$"
_CLOCK = r"(?i)\d\d?:\d\d?(:\d\d(\.\d+)?)?( ?[ap]m)?"
_WEEKDAY = r"(?i)\b(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?\b\W*"


@dataclass(frozen=True)
class Times:
    values: Array  # seconds from 1970 on the wall clock, or the column's own numbers
    format: str  # strptime's; one of `COUNTED`; or for plain numbers a template such as "W{}"
    offsets: Array | None = None  # seconds ahead of UTC
    zone: str | None = None

    @property
    def dated(self) -> bool:
        return "{}" not in self.format


def read_times(table: Table, frame: pl.DataFrame, column: int, options: FileOptions) -> Times:
    cells, name = frame[str(column)], table.names[column]
    if isinstance(cells.dtype, pl.Datetime) or cells.dtype == pl.Date:
        zone, local = getattr(cells.dtype, "time_zone", None), cells.cast(pl.Datetime("us"))
        wall = _seconds(cells.dt.replace_time_zone(None) if zone else local)
        return Times(wall, "%Y-%m-%d", wall - _seconds(local) if zone else None, zone)
    guess, text = options.time_format or options.layout.get("time_format"), texts(cells.head(200))
    label = re.fullmatch(r"([^\W\d]+\W?)\d+", text[0])
    if all(map(is_number, text)) and text[0].count(".") < 2:
        numbers = read_numbers(table, frame, [column], options)[:, 0]
        times = _from_numbers(numbers, name, guess)
    elif label and text.str.starts_with(label[1]).all():  # "W1", "Day 12"
        counts = texts(cells).str.strip_prefix(label[1]).cast(pl.Float64, strict=False)
        times = Times(counts.to_numpy(), label[1] + "{}")
    else:
        times = _from_text(texts(cells), frame["line"], options, f"{table.source}, column {name!r}")
    for row in np.flatnonzero(np.isnan(times.values))[:1].tolist():
        raise SeqkitError(
            f"{table.source}, column {name!r}, line {frame['line'][row]}: {str(cells[row])[:40]!r} "
            "is not a time. Correct it, or set data.time, data.day_first or data.time_format"
        )
    table.layout["time_format"] = times.format
    return times


def number_formats(numbers: Array, name: str) -> list[str]:
    """The ways in which these numbers could be dates, the likeliest first."""
    low, high, whole = numbers.min(), numbers.max(), not (numbers % 1).any()
    found = [key for key, (*_, least, most) in COUNTED.items() if least <= low and high <= most]
    if "excel days" in found and not (whole or "dat" in name_key(name)):
        return []
    if (
        whole
        and low > 1900_00
        and high < 2100_00
        and 1 <= (numbers % 100).min() <= (numbers % 100).max() <= 53
    ):
        weeks = (numbers % 100).max() > 12 or re.search("week|wk|kw", name_key(name))
        return ["%G%V"] if weeks else ["%Y%m", "%G%V"]
    compact = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}.get(len(f"{low:.0f}"))
    return [compact, *found] if whole and compact and 19 <= int(f"{low:.0f}"[:2]) <= 20 else found


def _from_numbers(numbers: Array, name: str, guess: str | None) -> Times:
    formats = [] if guess == "{}" or np.isnan(numbers).any() else number_formats(numbers, name)
    for format in sorted(formats, key=lambda own: own != guess):
        if format in COUNTED:
            unit, zero, *_ = COUNTED[format]
            return Times(np.round(numbers * unit + zero, 0 if unit == DAY else 6), format)
        seconds = _parse(pl.Series(numbers).cast(pl.Int64).cast(pl.String), format)
        if not np.isnan(seconds).any():
            return Times(seconds, format)
    return Times(numbers, "{}")


def _from_text(cells: pl.Series, lines: pl.Series, options: FileOptions, where: str) -> Times:
    offsets, sample = None, cells.gather_every(len(cells) // 200 + 1)
    if sample.str.contains(r"\d:\d\d.*" + _ZONE).any():
        if not (zoned := cells.str.contains(r"\d:\d\d.*" + _ZONE)).all():
            line = lines.filter(zoned != zoned[0])[0]
            raise SeqkitError(f"{where}, line {line}: some times have a time zone and some do not")
        sign, hours, minutes = cells.str.extract_groups(_ZONE).struct.unnest()
        shift = hours.cast(int).fill_null(0) * 3600 + minutes.cast(int).fill_null(0) * 60
        offsets = np.where(sign.fill_null("+") == "-", -shift, shift).astype(float)
        cells = cells.str.replace(_ZONE, "")
    if sample.str.contains("(?i)[a-z]{2}").any():
        cells = cells.str.replace(_WEEKDAY, "").str.replace(r"(?i)(\d)(st|nd|rd|th)\b", "${1}")
        cells = cells.str.replace(r"(?i)(^| )(\d\d?) ?([ap]m)$", "${1}${2}:00 ${3}").str.replace(
            r"(?i)sept\b", "sep"
        )

    orders = {True: ["dmy"], False: ["mdy"], None: ["dmy", "mdy", "ymd"]}[options.day_first]
    if options.day_first is None and re.match(r"\d\d?\.\d\d?\.\d", cells[0]):
        orders = ["dmy"]  # dots are a day-first custom
    formats = {_format_of(cells[0], order): order for order in reversed(orders)}
    if options.time_format in formats or (options.time_format and len(formats) > 1):
        formats = {options.time_format: formats.get(options.time_format, orders[0])}
    sample = cells.gather_every(len(cells) // 200 + 1)
    misfits = {
        pattern: np.isnan(_parse_all(sample, pattern, order)).sum()
        for pattern, order in formats.items()
    }
    readings = {
        pattern: _parse_all(cells, pattern, order)
        for pattern, order in reversed(formats.items())
        if misfits[pattern] == min(misfits.values())
    }
    # The wrong order of day and month fails somewhere, or else gives uneven steps.
    flaws = {
        pattern: (np.isnan(x).sum(), _uneven(x) if len(readings) > 1 else 0)
        for pattern, x in readings.items()
    }
    best = [pattern for pattern in readings if flaws[pattern] == min(flaws.values())]
    best = [pattern for pattern in best if formats[pattern] != "ymd"] or best
    best = [
        pattern for pattern in best if pattern[:2] == options.layout.get("time_format", "")[:2]
    ] or best
    if len(differing := np.flatnonzero(np.abs(readings[best[0]] - readings[best[-1]]) > 0)):
        row = int(differing[0])
        raise SeqkitError(
            f"{where}, line {lines[row]}: {cells[row]!r} may have the day or the month first. "
            "Set data.day_first to true or false"
        )
    return Times(readings[best[0]], best[0], offsets)


def _uneven(seconds: Array) -> bool:
    """Whether some steps are far longer than most."""
    steps = np.diff(np.unique(seconds[:100_000] // DAY))
    return bool(len(steps) and steps.max() > 10 * np.median(steps))


def _format_of(cell: str, order: str) -> str:
    """A cell with strptime's codes in place of its numbers. `order` places day, month and year."""

    def clock(match: re.Match[str]) -> str:
        seconds = ":%S%.f" if match[1] else ""
        return f"%I:%M{seconds}{match[3][:-2]}%p" if match[3] else f"%H:%M{seconds}"

    text = re.sub(_CLOCK, clock, cell.replace("%", ""))
    text = re.sub(r"\d{8}(T?)(\d{6})?", lambda m: f"%Y%m%d{m[1]}{'%H%M%S' if m[2] else ''}", text)
    for pattern, code in (
        (rf"(?i)(?<![a-z])(?:{MONTH})()", "%B"),
        (r"([Qq])\d", "%q"),
        (r"([Ww])\d\d?", "%V"),
    ):
        text = re.sub(pattern, r"\g<1>" + code, text)
    runs = re.findall(r"\d+", text)
    fields = "ymd" if runs and len(runs[0]) == 4 else order
    if re.search("%[BqV]", text):
        fields = fields.replace("m", "")
    if len(runs) < len(fields):
        fields = fields.replace("d", "")
    codes = iter(fields)

    def code_of(run: re.Match[str]) -> str:
        field = next(codes, "H")
        return "%" + (
            ("G" if "%V" in text else "Y") if len(run[0]) == 4 and field == "y" else field
        )

    return re.sub(r"\d+", code_of, text)


def _parse_all(cells: pl.Series, format: str, order: str) -> Array:
    """Cells in another form, such as midnight without its clock, get formats of their own."""
    seconds, tried = _parse(cells, format), {format}
    while len(left := np.flatnonzero(np.isnan(seconds))) and len(tried) < 12:
        if (format := _format_of(cells[int(left[0])], order)) in tried:
            break
        tried.add(format)
        seconds[left] = _parse(cells[left], format)
    return seconds


def _parse(cells: pl.Series, format: str) -> Array:
    """Seconds from 1970, with NaN where a cell does not fit."""
    if "%q" in format:
        cells = cells.str.replace_many(
            {f"{q}{n}": f"{q}{3 * n - 2:02}" for q in "Qq" for n in range(1, 5)}
        )
    if "%V" in format:
        cells, format = cells + " 1", format + " %u"
    elif "%d" not in format and re.search("%[mBq]", format):
        cells, format = cells + " 1", format + " %d"
    elif re.match("%[HI]", format) and "%d" not in format:  # a time of day alone
        cells, format = "1970-01-01 " + cells, "%Y-%m-%d " + format
    try:
        moments = cells.str.to_datetime(
            format.replace("%q", "%m"), time_unit="us", strict=False, cache=False
        )
    except pl.exceptions.PolarsError:
        return np.full(len(cells), np.nan)
    if "%y" in format and moments.count():
        moments = _in_one_century(moments)
    seconds = _seconds(moments)
    return np.where(seconds > -970 * 365 * DAY, seconds, np.nan)  # `%Y` also takes two digits


def _in_one_century(moments: pl.Series) -> pl.Series:
    """Two-digit years begin after their widest gap, and end before long from today."""
    years = moments.dt.year()
    used = np.unique(years.drop_nulls().to_numpy() % 100)
    last = int(used[np.diff(used, append=used[0] + 100).argmax()])
    last += 2000 if 2000 + last <= date.today().year + 10 else 1900
    shift = last - (last - years) % 100 - years
    return moments.dt.offset_by(shift.cast(pl.String) + "y")


def _seconds(moments: pl.Series) -> Array:
    seconds: Array = moments.dt.epoch("us").to_numpy() / 1e6
    return seconds
