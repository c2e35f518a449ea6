"""Units written beside numbers: which are known, and which convert into each other."""

import re

from errband.tables.names import normalised

PERCENT = "%"
CURRENCY = (
    r"(?:US|AU|CA|NZ|HK|MX|[ACRS])?\$|[€£¥₹₩₽₺₪฿₫₱₦₴￥]|Rs\.?|kr\.?|Fr\.|zł|Kč|"
    r"USD|EUR|GBP|JPY|CHF|INR|CNY|RMB|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|KRW|SGD"
)
_PREFIXES = {"p": -12, "n": -9, "μ": -6, "u": -6, "m": -3, "c": -2, "": 0, "k": 3, "M": 6, "G": 9}
_BASES = "g m s L l M mol Pa bar V A W Wh J N Hz eV Da Ω S g/L g/l g/mL g/ml g/kg mol/L mol/l"

# Each unit's quantity, and its size as a multiple and a power of ten.
_SIZES = {
    prefix + base: (re.sub(r"\b(m?)l$", r"\1L", base), 1.0, power)
    for base in _BASES.split()
    for prefix, power in _PREFIXES.items()
}
for _names, _seconds in [
    ("sec secs second seconds", 1.0),
    ("min mins minute minutes", 60.0),
    ("h hr hrs hour hours", 3600.0),
    ("d day days", 86400.0),
    ("wk week weeks", 604800.0),
]:
    _SIZES |= dict.fromkeys(_names.split(), ("s", _seconds, 0))
del _SIZES["pm"]  # far more often the afternoon than a picometre

_OTHER_NAMES = (
    "% ‰ ° °C °F C F K deg degC degF Å ppm ppb ppt psi atm Torr torr mmHg rpm eq equiv mol% wt% "
    "at% vol% lb lbs oz t in ft yd mi mph kph gal cc ha sqft cal kcal hp dB Ah mAh cP x X "
    "KB kB MB GB TB px yr yrs year years month months pcs Kg KG"
)
_OTHERS = frozenset(_OTHER_NAMES.split())
_SAME = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "INR": "₹", "Kg": "kg", "KG": "kg"}
_SAME |= {"degC": "°C", "oC": "°C", "degF": "°F", "lbs": "lb", "equiv": "eq", "percent": PERCENT}
_PART = r"(?:[^\W\d_]|[°%‰]){1,10}(?:\^?[-−]?[123])?"
_SHAPE = re.compile(rf"/?{_PART}(?:[ /·*.]{_PART}){{0,2}}")


def normal_unit(text: str) -> str:
    """Give one spelling to units that have several."""
    text = normalised("NFKC", text.replace("º", "°").replace("˚", "°"))
    text = text.replace("° ", "°").removesuffix(".")
    return _SAME.get(text, text)


def is_known(unit: str) -> bool:
    """Say whether text is surely a unit, alone or in a ratio such as `mg/m2`."""
    parts = [re.sub(r"(?<=[mnts])[23]$", "", part) for part in unit.split("/")]
    known = (part in _SIZES or part in _OTHERS for part in parts)
    return all(known) or re.fullmatch(CURRENCY, unit) is not None


def could_be_unit(text: str) -> bool:
    """Say whether text has the shape of a unit."""
    return _SHAPE.fullmatch(text) is not None


def factor(unit: str, wanted: str) -> float | None:
    """Return what turns a value in `unit` into one in `wanted`, or None if that is not known."""
    shorter, longer = sorted((unit, wanted), key=len)
    if unit == wanted or (len(shorter) > 2 and longer == shorter + "s"):
        return 1.0
    if unit in _SIZES and wanted in _SIZES:
        (quantity, size, power), (other, other_size, other_power) = _SIZES[unit], _SIZES[wanted]
        if quantity == other:
            return size / other_size * 10.0 ** (power - other_power)
    return None
