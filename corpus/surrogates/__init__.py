"""Generate surrogates: made-up names, places, numbers and other PHI. The lists of values are the YAML files here.

Synthetic notes, data augmentation, the memorisation audit and `redact` all use this one generator.
"""

import datetime as dt
import re
import string
import unicodedata
from bisect import bisect_right
from functools import cache, partial
from importlib import import_module
from itertools import accumulate
from pathlib import Path
from random import Random

from anyascii import anyascii

from corpus.folding import HAS_HAN, fold, to_traditional
from corpus.surrogates.grammar import Grammar, Lists, read_lists

_VALUE_FILES = {"zh_CN": ("zh", "zh_places"), "zh_TW": ("zh", "zh_places", "zh_TW"), "en_US": ("en",)}

# Faker's locales whose names are written in Latin letters.
_FOREIGN_LOCALES = (
    *("en_GB", "en_GB", "en_IE", "en_IN", "en_IN", "en_KE", "en_NG", "en_NZ", "en_PK", "es_MX", "es_ES", "pt_BR"),
    *("de_DE", "fr_FR", "it_IT", "nl_NL", "pl_PL", "ro_RO", "sv_SE", "tr_TR", "id_ID", "sw", "tw_GH", "zu_ZA"),
)

_NUMBER = re.compile(r"\d+")
# A number is replaced with another between the same two bounds, so a month stays a valid month and a minute a minute.
_NUMBER_BOUNDS = (0, 1, 13, 24, 29, 32, 60, 100, 120)
_ALPHABETS = (string.digits, string.ascii_uppercase, string.ascii_lowercase)

# The list that replaces a LOCATION, by the first pattern that it matches. If none does, the list is `region`.
_LOCATION_PATTERNS = {
    "employer": re.compile(r"(?:公司|厂|店|集团|银行|局|所|场|Inc\.?|LLC|Co\.|Company|Corp\.?)$"),
    "school": re.compile(r"(?:[小中大]学|学[校院]|幼儿园|高中|国[中小]|School|University|College)$"),
    "address": _NUMBER,
}


@cache
def value_files(locale: str) -> tuple[Path, ...]:
    """Return the YAML files of values for `zh_CN`, `zh_TW` or `en_US`. Later files override earlier ones."""
    return tuple(Path(__file__).parent / f"{name}.yaml" for name in _VALUE_FILES[locale])


def value_lists(locale: str) -> Lists:
    """Return a locale's lists of values, by name."""
    return read_lists(*value_files(locale))


@cache
def name_table(locale: str, part: str) -> tuple[list[str], list[float]]:
    """Return one of Faker's lists, such as `last_names`, folded, and their cumulative census frequencies."""
    provider = import_module(f"faker.providers.person.{locale}").Provider
    frequencies = getattr(provider, part)
    return [fold(name) for name in frequencies], list(accumulate(frequencies.values()))


@cache
def _foreign_names(locale: str, part: str) -> list[str]:
    """Return the one-word names in one of Faker's lists, without their accents, as English notes write them."""
    provider = import_module(f"faker.providers.person.{locale}").Provider
    return sorted({anyascii(name).title() for name in getattr(provider, part) if name.isalpha()})


class Surrogates:
    """Generates made-up PHI values for one locale. The same seed gives the same values.

    Surnames are drawn by their frequency in the locale. `more_files` adds lists to the locale's own.
    """

    def __init__(self, locale: str, seed: int | bytes, more_files: tuple[Path, ...] = ()) -> None:
        self.locale = locale
        self.random = Random(seed)
        slot_functions = {
            "surname": partial(self._draw_name, locale, "last_names"),
            "western_surname": partial(self._draw_name, "en_US", "last_names"),
            "western_given": partial(self._draw_name, "en_US", "first_names"),
            "foreign_surname": partial(self._draw_foreign_name, "last_names"),
            "foreign_given": partial(self._draw_foreign_name, "first_names"),
        }
        self.grammar = Grammar(read_lists(*value_files(locale), *more_files), self.random, slot_functions)

    def make(self, name: str) -> str:
        """Return a random entry of the list `name`, in the locale's script."""
        value = self.grammar.text("{" + name + "}")
        return to_traditional(value) if self.locale == "zh_TW" else value

    def like(self, kind: str, mention: str) -> str | None:
        """Return a value that resembles `mention`, or None if none can be made.

        `kind` is one of the eight types of Liu et al., such as PERSON or DATE.
        """
        if kind in ("DATE", "AGE"):
            return _NUMBER.sub(self._draw_similar_number, mention) if _NUMBER.search(mention) else None
        if kind in ("ID", "CONTACT") or mention.isdigit():
            return self.same_shape(mention)
        if kind == "PERSON":
            is_one_western_word = not HAS_HAN.search(mention) and " " not in mention
            return self.make("surname" if len(mention) == 1 or is_one_western_word else "person")
        if kind == "LOCATION":
            folded = fold(mention)
            list_names = (name for name, pattern in _LOCATION_PATTERNS.items() if pattern.search(folded))
            return self.make(next(list_names, "region"))
        if kind in ("HOSPITAL", "PROFESSION"):
            return self.make(kind.lower())
        return None

    def same_shape(self, mention: str) -> str:
        """Replace each digit and Latin letter with a random one of the same width and case."""
        return "".join(map(self._draw_similar_character, mention))

    def fill_pattern(self, pattern: str) -> str:
        """Replace each # in `pattern` with a random digit, and each ? with a random capital."""
        return self.grammar.text(pattern.replace("#", "{#1}").replace("?", "{@1}"))

    def draw_datetime(self) -> dt.datetime:
        """Return a random minute in the nine years from 2015."""
        minutes = self.random.randrange(9 * 365 * 24 * 60)
        return dt.datetime(2015, 1, 1) + dt.timedelta(minutes=minutes)

    def _draw_name(self, locale: str, part: str) -> str:
        names, cumulative_weights = name_table(locale, part)
        return self.random.choices(names, cum_weights=cumulative_weights)[0]

    def _draw_foreign_name(self, part: str) -> str:
        return self.random.choice(_foreign_names(self.random.choice(_FOREIGN_LOCALES), part))

    def _draw_similar_character(self, char: str) -> str:
        is_full_width = 0xFF01 <= ord(char) <= 0xFF5E
        if not char.isascii() and not is_full_width:
            return char
        half_width = unicodedata.normalize("NFKC", char)
        for alphabet in _ALPHABETS:
            if half_width in alphabet:
                width_offset = ord(char) - ord(half_width)
                return chr(ord(self.random.choice(alphabet)) + width_offset)
        return char

    def _draw_similar_number(self, match: re.Match[str]) -> str:
        """Replace one number of a date, a time or an age with another that is valid in the same place."""
        digits = match[0]
        value = int(digits[:9])  # Bounded, because `int` refuses very long strings.
        is_year = len(digits) == 4 and 1900 <= value < 2100
        if is_year:
            return str(value + self.random.randint(-10, 10))
        if len(digits) > 3 or value >= _NUMBER_BOUNDS[-1]:
            return self.same_shape(digits)
        upper = bisect_right(_NUMBER_BOUNDS, value)
        new_digits = str(self.random.randrange(_NUMBER_BOUNDS[upper - 1], _NUMBER_BOUNDS[upper]))
        return new_digits.zfill(len(digits)) if digits.startswith("0") else new_digits
