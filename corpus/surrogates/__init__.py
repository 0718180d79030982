"""The one generator of made-up PHI values. The values themselves are the YAML files here."""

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

from corpus.folding import HAS_HAN, fold, to_traditional
from corpus.surrogates.grammar import Grammar, Lists, read_lists

_FILES = {"zh_CN": ("zh", "zh_places"), "zh_TW": ("zh", "zh_places", "zh_TW"), "en_US": ("en",)}
_NUMBER = re.compile(r"\d+")
# A number is drawn again between the bounds around it, so that a month stays a month and a minute a minute.
_BOUNDS = (0, 1, 13, 24, 29, 32, 60, 100, 120)
_EMPLOYER = re.compile(r"(?:公司|厂|店|集团|银行|局|所|场|Inc\.?|LLC|Co\.|Company|Corp\.?)$")
_SCHOOL = re.compile(r"(?:[小中大]学|学[校院]|幼儿园|高中|国[中小]|School|University|College)$")


@cache
def value_files(locale: str) -> tuple[Path, ...]:
    return tuple(Path(__file__).parent / f"{name}.yaml" for name in _FILES[locale])


def value_lists(locale: str) -> Lists:
    return read_lists(*value_files(locale))


@cache
def name_table(locale: str, part: str) -> tuple[list[str], list[float]]:
    """Faker's census counts: the names, and their cumulative weights."""
    counts = getattr(import_module(f"faker.providers.person.{locale}").Provider, part)
    return [fold(name) for name in counts], list(accumulate(counts.values()))


class Surrogates:
    """Values follow from the seed. Surnames come by their frequency in the locale."""

    def __init__(self, locale: str, seed: int | bytes, more_files: tuple[Path, ...] = ()) -> None:
        self.locale, self.random = locale, Random(seed)
        makers = {
            "surname": partial(self._drawn, locale, "last_names"),
            "western_surname": partial(self._drawn, "en_US", "last_names"),
            "western_given": partial(self._drawn, "en_US", "first_names"),
        }
        self.grammar = Grammar(read_lists(*value_files(locale), *more_files), self.random, makers)

    def make(self, name: str) -> str:
        """An entry of one list, in the locale's script."""
        value = self.grammar.text(f"{{{name}}}")
        return to_traditional(value) if self.locale == "zh_TW" else value

    def like(self, kind: str, mention: str) -> str | None:
        """Another value of one of Liu et al.'s eight kinds, in the manner of `mention`. None if there is none."""
        if kind in ("DATE", "AGE"):
            return _NUMBER.sub(self._nearby, mention) if _NUMBER.search(mention) else None
        if kind in ("ID", "CONTACT") or mention.isdigit():
            return self.same_shape(mention)
        if kind == "PERSON":
            is_surname = len(mention) == 1 or (not HAS_HAN.search(mention) and " " not in mention)
            return self.make("surname" if is_surname else "person")
        if kind == "LOCATION":
            folded = fold(mention)
            manners = {"employer": _EMPLOYER, "school": _SCHOOL, "address": _NUMBER}
            return self.make(next((name for name, sign in manners.items() if sign.search(folded)), "region"))
        return self.make(kind.lower()) if kind in ("HOSPITAL", "PROFESSION") else None

    def same_shape(self, mention: str) -> str:
        """Other digits and Latin letters, each of the same width and case."""
        characters = []
        for character in mention:
            plain = unicodedata.normalize("NFKC", character)
            alphabets = (string.digits, string.ascii_uppercase, string.ascii_lowercase)
            alphabet = next((each for each in alphabets if plain in each), None)
            is_wide = 0xFF01 <= ord(character) <= 0xFF5E
            if alphabet and (is_wide or character.isascii()):
                character = chr(ord(self.random.choice(alphabet)) + ord(character) - ord(plain))
            characters.append(character)
        return "".join(characters)

    def code(self, shape: str) -> str:
        """`shape` with a digit for each # and a capital for each ?."""
        return self.grammar.text(shape.replace("#", "{#1}").replace("?", "{@1}"))

    def moment(self) -> dt.datetime:
        return dt.datetime(2015, 1, 1) + dt.timedelta(minutes=self.random.randrange(9 * 365 * 24 * 60))

    def _drawn(self, locale: str, part: str) -> str:
        names, weights = name_table(locale, part)
        return self.random.choices(names, cum_weights=weights)[0]

    def _nearby(self, match: re.Match[str]) -> str:
        value, width = int(match[0][:9]), len(match[0])
        if width == 4 and 1900 <= value < 2100:
            return str(value + self.random.randint(-10, 10))
        if width > 3 or value >= _BOUNDS[-1]:
            return self.same_shape(match[0])
        above = bisect_right(_BOUNDS, value)
        drawn = self.random.randrange(_BOUNDS[above - 1], _BOUNDS[above])
        return str(drawn).zfill(width if match[0].startswith("0") else 0)
