"""One cell of text as a date, read in each order of day, month and year that makes sense of it.

A date is a number of days since 1970, by the clock on the wall. Its time zone is read apart.
"""

import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta, timezone
from functools import lru_cache
from itertools import repeat
from math import nan
from operator import attrgetter, itemgetter, sub
from typing import NamedTuple

import numpy as np

from errband.core.arrays import Floats

_EPOCH = datetime(1970, 1, 1)
_SECONDS_A_DAY = 86_400
SPREADSHEET_EPOCH = float((datetime(1899, 12, 30) - _EPOCH).days)

# English, German, French, Spanish, Italian, Portuguese, Dutch and the Nordic languages.
_MONTH_NAMES = (
    "january januar jänner janvier enero gennaio janeiro januari",
    "february februar février fevrier febrero febbraio fevereiro februari",
    "march märz maerz mrz mars marzo março maart mrt marts",
    "april avril abril aprile",
    "may mai mayo maggio maio mei maj",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août aout agosto augustus augusti",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre decembre diciembre dicembre dezembro desember",
)
_MONTHS = {
    name[:length]: month
    for month, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in (3, 4, len(name))
    if name[:length] != "jui"
}
# Hours ahead of UTC. IST is left out, since India, Ireland and Israel all use it.
_ZONE_NAMES = {
    0: "z utc gmt wet", 1: "bst west cet mez", 2: "cest mesz eet sast", 3: "eest msk",
    8: "awst hkt sgt", 9: "jst kst", 9.5: "acst", 10: "aest", 10.5: "acdt", 11: "aedt", 12: "nzst",
    13: "nzdt", -4: "edt", -5: "est cdt", -6: "cst mdt", -7: "mst pdt", -8: "pst akdt", -9: "akst",
    -10: "hst",
}  # fmt: skip
_ZONES = {name: 60.0 * hours for hours, names in _ZONE_NAMES.items() for name in names.split()}
_CLOCK = r"(\d{1,2})(?::(\d\d)(?::(\d\d(?:[.,]\d+)?))? ?(?:([ap])\.?m\.?)?| ?([ap])\.?m\.?)"
_TIME = re.compile(rf"(?:(?<=\d)t|[ ,_]+(?:at |- )?){_CLOCK} ?(z|[a-z]{{3,4}})? ?([-+][\d:]+)?")
_OFFSET = re.compile(r"([-+])(\d\d??):?(\d\d)?(?::\d\d)?")
_FILLER = re.compile(
    r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? |^[^\W\d]+(?:tag|di|dag|woch|manche),? "
    r"|(?<=\d)(?:st|nd|rd|th|er)\b| (?:of|de)(?= )"
)
_NUMERIC = re.compile(r"(\d{1,4})([-/._ ]) ?(\d{1,2})\2 ?(\d{1,4})\.?")
_EAST_ASIAN = re.compile(r"(\d{4}) ?[年년] ?(\d{1,2}) ?[月월](?: ?(\d{1,2}) ?[日일])?")
_DURATION = re.compile(r"(\d{1,6}):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))? ?(?:([ap])\.?m\.?)?")


class Moment(NamedTuple):
    """A date under each order that fits, its minutes ahead of UTC, and the name that gave those.

    The order is "" where it is not in doubt.
    """

    days: dict[str, float]
    offset: float = nan
    zone: str = ""


NO_DATE = Moment({})


def iso_days(labels: Sequence[str]) -> tuple[Floats, Floats | None] | None:
    """Read labels that are all in ISO form at speed, as days and any offsets, or return None."""
    try:
        moments = list(map(datetime.fromisoformat, labels))
    except ValueError:
        return None
    if not set(map(itemgetter(4), labels)) <= {"-"}:
        return None
    zoned = bool(moments and moments[0].tzinfo)
    spans = map(sub, moments, repeat(_EPOCH.replace(tzinfo=UTC) if zoned else _EPOCH))
    try:
        seconds = np.fromiter(map(timedelta.total_seconds, spans), np.float64, len(moments))
    except TypeError:  # only some have an offset
        return None
    if not zoned:
        return seconds / _SECONDS_A_DAY, None
    shifts = map(timezone.utcoffset, map(attrgetter("tzinfo"), moments), repeat(None))
    ahead = np.fromiter(map(timedelta.total_seconds, shifts), np.float64, len(moments))
    return (seconds + ahead) / _SECONDS_A_DAY, ahead / 60


def parse_date(label: str) -> dict[str, float]:
    """Return the date under each order that fits. The key is "" where the order is not in doubt."""
    return parse_moment(label).days


@lru_cache(maxsize=1 << 16)
def parse_moment(label: str) -> Moment:
    """Read tidy text as a date, with any time of day and zone."""
    if not 5 <= len(label) <= 64:
        return NO_DATE
    text, seconds, zone, shift = label.casefold().removeprefix("'"), 0.0, "", ""
    if time := _TIME.search(text):
        hour, minute, second, half, bare_half, zone, shift = time.groups("")
        seconds = _seconds(hour, minute, second, half or bare_half)
        text = f"{text[: time.start()]} {text[time.end() :]}"
        if seconds > _SECONDS_A_DAY:
            return NO_DATE
    readings = {
        order: (days * _SECONDS_A_DAY + seconds) / _SECONDS_A_DAY for order, days in _dates(text)
    }
    if shift and (match := _OFFSET.fullmatch(shift)):
        minutes = 60.0 * int(match[2]) + int(match[3] or 0)
        return Moment(readings, -minutes if match[1] == "-" else minutes)
    named = zone in _ZONES or zone.endswith("t")  # and not `Uhr` or `hrs`
    return Moment(readings, _ZONES.get(zone, nan), zone * named) if readings else NO_DATE


def parse_hours(label: str) -> float | None:
    """Read a time of day or a duration, such as `14:30` or `2:30:00 PM`, in hours."""
    back = label.startswith("-") and label.count(":") == 2  # `-07:00` is a time zone
    match = _DURATION.fullmatch(label[back:].casefold())
    return _seconds(*match.groups()) / (-3600 if back else 3600) if match else None


def compact_days(values: Floats) -> Floats:
    """Read numbers such as 20240131 as dates, with NaN for those that are not."""
    days = np.full(len(values), np.nan)
    fits = (values >= 1900_01_01) & (values <= 2100_12_31) & (values == np.floor(values))
    distinct, inverse = np.unique(values[fits].astype(np.int64), return_inverse=True)
    found = [_days(str(v // 10000), v // 100 % 100, v % 100) for v in distinct.tolist()]
    days[fits] = np.array(found, dtype=float)[inverse]
    return days


def _seconds(hour: str, minute: str | None, second: str | None, half: str | None) -> float:
    hours = int(hour) % 12 + 12 * (half == "p") if half else int(hour)
    return hours * 3600 + int(minute or 0) * 60 + float((second or "0").replace(",", "."))


@lru_cache(maxsize=1 << 10)  # a log has many rows a day
def _dates(text: str) -> list[tuple[str, int]]:
    candidates = _candidates(_FILLER.sub("", text).strip()).items()
    found = [(order, _days(year, int(month), int(day))) for order, (year, month, day) in candidates]
    return [(order, days) for order, days in found if days is not None]


def _candidates(text: str) -> dict[str, tuple[str, str | int, str | int]]:
    if match := _NUMERIC.fullmatch(text):
        first, _, second, third = match.groups()
        if len(first) == 4:
            return {"": (first, second, third)}
        orders = {"dmy": (third, second, first), "mdy": (third, first, second)}
        return {**orders, "ymd": (first, second, third)} if len(third) <= 2 else {**orders}
    if match := _EAST_ASIAN.fullmatch(text):
        return {"": (match[1], match[2], match[3] or 1)}
    if match := re.fullmatch(r"((?:19|20)\d\d)(?:[-/m](\d\d)|(\d\d)(\d\d))", text):
        return {"": (match[1], match[2] or match[3], match[4] or 1)}
    if match := re.fullmatch(r"(\d\d?)/((?:19|20)\d\d)", text):
        return {"": (match[2], match[1], 1)}
    if match := re.fullmatch(r"(\d{4})[- ]?q([1-4])|q([1-4])[-/ ](\d{4})", text):
        return {"": (match[1] or match[4], 3 * int(match[2] or match[3]) - 2, 1)}
    # Spreadsheets write November 2020 as Nov-20, and the 20th of November as 20-Nov.
    if (match := re.fullmatch(r"(\w+)(?:-| ?')(\d\d)", text)) and match[1] in _MONTHS:
        return {"": (match[2], _MONTHS[match[1]], 1)}
    return _with_month_name(re.findall(r"\d+|[^\d\s.,/'-]+", text))


def _with_month_name(parts: list[str]) -> dict[str, tuple[str, str | int, str | int]]:
    numbers = [part for part in parts if part.isdecimal()]
    words = [part for part in parts if not part.isdecimal()]
    if len(words) != 1 or words[0] not in _MONTHS:
        return {}
    month = _MONTHS[words[0]]
    if len(numbers) == 1:
        return {"": (numbers[0], month, 1)} if len(numbers[0]) == 4 else {}
    if len(numbers) != 2:
        return {}
    day, year = reversed(numbers) if len(numbers[0]) == 4 else numbers
    return {"": (year, month, day)}


def _days(year: str, month: int, day: int) -> int | None:
    if len(year) == 2:  # the POSIX rule
        year = ("19" if int(year) >= 69 else "20") + year
    if len(year) != 4 or not 1500 <= int(year) <= 2500:
        return None
    try:
        return date(int(year), month, day).toordinal() - _EPOCH.toordinal()
    except (ValueError, OverflowError):
        return None
