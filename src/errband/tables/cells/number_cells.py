"""One cell of text as a number, read both with a decimal point and with a decimal comma."""

import re
from functools import lru_cache
from math import inf, nan
from typing import NamedTuple

from errband.tables.cells.units import CURRENCY, PERCENT, could_be_unit, is_known, normal_unit

LIMIT, ROUGH, SPREAD = "limit", "rough", "spread"
_SIDES = {"<": -1, "≤": -1, ">": 1, "≥": 1}
_EXACT_DIGITS = 16
_MAGNITUDES = {"k": 3, "K": 3, "m": 6, "M": 6, "B": 9, "bn": 9}  # after a currency sign

_PLAIN = re.compile(r"-?(?:\d{1,15}|\d+\.(?:\d{1,2}|\d{5,})|0\.\d+)")
_LOOKALIKES = str.maketrans("−–‒‑﹣－＋’‘ʼ´．，％٫٬", "------+''''.,%.'")
_FLAGS = "*#†‡§¶!?ᵃᵇᶜᵈᵉᵖʳ"  # what points from a value to a footnote
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺", "0123456789-+")
_NUMBER = re.compile(
    rf"""(?P<qualifier>[<>]=?|[≤≥~≈]|ca\.|approx\.?)?\ ?
    (?P<before>[-+(]?\ ?(?P<currency>{CURRENCY}|%)?\ ?[-+(]?)\ ?
    (?P<digits>\d+(?:[.,' ]\d+)*(?:\.(?!\w))?|[.,]\d+)
    (?:[eE](?P<power>[-+]?\d{{1,4}})|[dD](?P<fortran>[-+]\d\d)
      |\ ?[x×*·]\ ?10(?:\^|\*\*|(?=[⁻⁺⁰¹²³⁴-⁹]))(?P<raised>[-+⁻⁺]?[\d⁰¹²³⁴-⁹]{{1,3}}))?
    (?P<spread>\ ?(?:±|\+/-|\+-)\ ?(?P<sd>[\d.,]+)(?:[eE](?P<sd_power>[-+]?\d{{1,3}}))?
      |\((?P<last_digits>\d+)\)|\*+)?(?P<or_more>\+(?=\ |$))?
    (?P<after>[-)]?)(?P<gap>\ ?)(?P<unit>[^\d\s-].{{0,15}}?)??(?P<close>\)?)""",
    re.VERBOSE,
)
# Thousands, the Indian lakhs and crores, and the East Asian myriads.
_GROUPED = re.compile(
    r"[1-9]\d{0,2}(\D)\d{3}(?:\1\d{3})*|[1-9]\d?(\D)(?:\d\d\2)+\d{3}"
    r"|[1-9]\d{0,3}(\D)\d{4}(?:\3\d{4})*"
)
_STATUS = re.compile(r" \(?(?i:provisional|preliminary|estimated|revised)\)?$")
_UNIT_TWICE = re.compile(r"(?<=\d) ?([^\d ±+]+)(?= ?(?:±|\+/?-) ?[\d.,]+ ?\1$)")  # `4% ± 1%`
_NO_CENTS = re.compile(r"(?<=\d)[.,]-+(?= |$)")
_WORDS = {"true": 1.0, "false": 0.0, "inf": inf, "infinity": inf, "∞": inf}
_WORDS |= {"+inf": inf, "-inf": -inf, "-infinity": -inf, "-∞": -inf}


class Reading(NamedTuple):
    """A cell's value under each decimal mark, NaN where that mark makes no sense of it."""

    point: float
    comma: float
    unit: str = ""
    qualifier: str = ""
    likely: str = ""  # the mark to believe where both make sense, and nothing else decides
    side: int = 0  # of a limit: -1 if the truth is below it, and 1 if above
    sd: tuple[float, float] = (nan, nan)  # a stated error, under each mark

    def value(self, mark: str) -> float:
        """Return the value under `mark`, or under the other mark if only that one fits."""
        return _under(mark, self.point, self.comma)

    def spread(self, mark: str) -> float:
        """Return the stated error likewise, or NaN."""
        return _under(mark, *self.sd)

    @property
    def needs(self) -> str:
        """The only mark that fits, "?" if the two give different values, or ""."""
        if self.point == self.comma:
            return ""
        return "." if self.comma != self.comma else "," if self.point != self.point else "?"


def _under(mark: str, point: float, comma: float) -> float:
    first, second = (point, comma) if mark == "." else (comma, point)
    return first if first == first else second


@lru_cache(maxsize=1 << 16)
def parse_number(label: str) -> Reading | None:
    """Read tidy text as a number. A percentage becomes a fraction, as in a spreadsheet."""
    if _PLAIN.fullmatch(label):
        value = float(label)
        return Reading(value, nan if "." in label else value)
    if len(label) > 64:
        return None
    text = label.translate(_LOOKALIKES).removeprefix("'")
    if text.startswith('="') and text.endswith('"'):
        text = text[2:-1]
    if (word := _WORDS.get(text.casefold())) is not None:
        return Reading(word, word)
    plain = _STATUS.sub("", text).rstrip(_FLAGS).rstrip()
    match = _NUMBER.fullmatch(_UNIT_TWICE.sub("", _NO_CENTS.sub("", plain)))
    return _reading(match, flagged=plain != text) if match else None


def _reading(match: re.Match[str], flagged: bool) -> Reading | None:
    digits, unit = match["digits"], normal_unit(match["unit"] or match["currency"] or "")
    signs = re.sub(r"[^-+()]", "", match["before"] + match["after"] + match["close"])
    if match["sd"] and signs in ("(-)", "(+)"):
        signs = signs[1]
    if signs not in ("", "+", "-", "()") or (digits.isdigit() and _is_code(match[0])):
        return None
    magnitude = _MAGNITUDES.get(unit, 0) if match["currency"] or unit == "k" else 0
    if magnitude:
        unit = normal_unit(match["currency"] or "")
    elif match["unit"]:
        if signs == "()" and not is_known(unit):  # `(3 rows)` is a remark, and no debt
            return None
        # `3a` is a label and `3 bags` a quantity. `2-butanol` is neither.
        fits = is_known(unit) or (
            could_be_unit(unit) and (match["gap"] or not unit[0].isalpha() or "/" in unit)
        )
        if not fits or match["currency"] or (match["after"] == "-" and not match["gap"]):
            return None
    power = match["power"] or match["fortran"] or match["raised"] or "0"
    shift = magnitude - 2 * (unit == PERCENT)
    exponent = int(power.translate(_SUPERSCRIPTS)) + shift
    # Brackets are an accountant's minus, except in `(12.3 ± 0.4) mg`.
    sign = "-" if signs == "-" or (signs == "()" and not match["sd"]) else ""
    spellings = (_ungrouped(digits, mark) for mark in ".,")
    point, comma = (float(f"{sign}{plain}e{exponent}") if plain else nan for plain in spellings)
    if point != point and comma != comma:
        return None
    qualifier = match["qualifier"] or (">" if match["or_more"] else "")
    side = _SIDES.get(qualifier[:1], 0)
    sd = (_stated_error(match, ".", exponent, shift), _stated_error(match, ",", exponent, shift))
    rough = ROUGH if qualifier or match["spread"] or flagged else ""
    kind = LIMIT if side else SPREAD if sd[0] >= 0 or sd[1] >= 0 else rough
    return Reading(point, comma, unit, kind, _likely_mark(digits, unit, power), side, sd)


def _stated_error(match: re.Match[str], mark: str, exponent: int, shift: int) -> float:
    """Read the 0.4 of `12.3 ± 0.4` or of `12.3(4)`. The unit moves its point by `shift` places."""
    if match["last_digits"] and (plain := _ungrouped(match["digits"], mark)):
        decimals = len(plain.partition(".")[2])
        # After a whole number, brackets as often hold a count or a footnote.
        return float(f"{match['last_digits']}e{exponent - decimals}") if decimals else nan
    if match["sd"] and match["sd"].strip(".,") and (plain := _ungrouped(match["sd"], mark)):
        return float(f"{plain}e{int(match['sd_power'] or 0) + shift}")
    return nan


def _is_code(text: str) -> bool:
    """Say whether these are too many digits for a float to tell two such codes apart."""
    return text.isdigit() and len(text.strip("0")) > _EXACT_DIGITS


def _ungrouped(digits: str, mark: str) -> str | None:
    whole, _, fraction = digits.partition(mark)
    if whole.isdecimal() and (not fraction or fraction.isdecimal()):
        return f"{whole}.{fraction}"
    if fraction and not re.fullmatch(r"\d+|(?:\d{3} )+\d{1,3}", fraction):
        return None
    if whole and not whole.isdigit() and not _GROUPED.fullmatch(whole):
        return None
    return re.sub(r"\D", "", whole) + "." + fraction.replace(" ", "")


def _likely_mark(digits: str, unit: str, power: str) -> str:
    last = re.search(r"([.,])(\d+)$", digits)
    if last and (len(last[2]) == 4 or power != "0"):
        return last[1]
    return "." if unit in ("$", "£", "¥", "₹") else ""
