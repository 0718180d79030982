"""Valid surrogates for mainland ID numbers and mobile numbers.

Among invalid surrogates, a real number that the detectors missed would stand out.
"""

import datetime as dt
import re
from random import Random

from redaction.anonymization.ages import MAX_SAFE_AGE
from redaction.anonymization.date_parsing import REFERENCE_YEAR

# GB 11643: a region, a birth date, a serial number whose last digit is odd for a man, and a check character.
_RESIDENT_ID = re.compile(r"\d{6}(?P<birth>\d{8})\d\d(?P<sex>\d)[\dXx]")
_CHECK_CHARACTERS = "10X98765432"
# The codes of some prefecture-level cities. Each has districts that are numbered 02 to 05.
_CITIES = (
    *(1201, 1302, 1304, 1501, 1502, 2101, 2102, 2201, 2202, 2302, 3101, 3202, 3302, 3303, 3403, 3404, 3501, 3503),
    *(3505, 3601, 3701, 3703, 3704, 4101, 4102, 4103, 4201, 4202, 4301, 4302, 4401, 4403, 4502, 4503, 5001, 6101),
)
_MOBILE = re.compile(r"(?P<country>(?:00)?86)?1[3-9]\d{9}")
_MOBILE_PREFIXES = (*range(130, 140), *range(150, 154), *range(155, 160), 173, 176, 177, 178, *range(180, 190), 199)


def replace_valid_number(folded: str, random: Random, days: int) -> str | None:
    """Return another ID number or mobile number, with the separators of `folded`. Return None for any other number.

    The birth date in an ID number moves by `days`, as the patient's other dates do.
    """
    digits = re.sub(r"[ +()-]", "", folded)
    if match := _RESIDENT_ID.fullmatch(digits):
        new_digits = _draw_resident_id(match, random, days)
    elif match := _MOBILE.fullmatch(digits):
        new_digits = f"{match['country'] or ''}{random.choice(_MOBILE_PREFIXES)}{random.randrange(10**8):08}"
    else:
        return None
    remaining = iter(new_digits)
    return re.sub(r"[\dXx]", lambda _: next(remaining), folded)


def check_character(first_digits: str) -> str:
    """Return the last character of the ID number that starts with these 17 digits (ISO 7064, MOD 11-2)."""
    total = sum(int(digit) * 2 ** (17 - index) for index, digit in enumerate(first_digits))
    return _CHECK_CHARACTERS[total % 11]


def _draw_resident_id(original: re.Match[str], random: Random, days: int) -> str:
    region = f"{random.choice(_CITIES)}{random.randint(2, 5):02}"
    birth = _read_birth_date(original["birth"]) or dt.date(1950, 1, 1) + dt.timedelta(random.randrange(50 * 365))
    serial = 2 * random.randrange(1, 500) + int(original["sex"]) % 2
    first_digits = f"{region}{birth + dt.timedelta(days):%Y%m%d}{serial:03}"
    return first_digits + check_character(first_digits)


def _read_birth_date(digits: str) -> dt.date | None:
    """Return None for a date that is invalid, or that would reveal an age over 89."""
    try:
        birth = dt.date(int(digits[:4]), int(digits[4:6]), int(digits[6:]))
    except ValueError:
        return None
    return birth if REFERENCE_YEAR - birth.year <= MAX_SAFE_AGE else None
