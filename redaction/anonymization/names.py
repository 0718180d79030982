"""Surrogate person names.

The surname and the given name are drawn separately, so 王主任 (Director Wang) and 王芳 still share a surname.
"""

import re
import string
from collections.abc import Callable
from functools import cache

from corpus.folding import HAS_HAN, fits_big5, fold
from corpus.surrogates import Surrogates, name_table, value_lists
from corpus.surrogates.given_names import characters_like, english_name_list
from redaction.anonymization.casing import match_case

# (locale, label) -> a generator whose seed depends on the key, the patient and the label.
GeneratorFactory = Callable[[str, str], Surrogates]

# It may hold spaces, the dot of a transliterated name, or the * and X of a partly masked one.
_CHINESE_NAME = rf"{HAS_HAN.pattern}(?:[ ·.*X]*{HAS_HAN.pattern})*"
_NAME_PART = re.compile(rf"{_CHINESE_NAME}|[^\W\d_]+|\d+")
_MAX_HAN_NAME_LENGTH = 4


def replace_name(mention: str, make_generator: GeneratorFactory) -> str:
    """Replace every Chinese name, word and number in `mention`, and keep the punctuation between them."""

    def replace_part(match: re.Match[str]) -> str:
        part = match[0]
        if part.isdigit():
            return make_generator("en_US", part).same_shape(part)
        if HAS_HAN.match(part):
            return _replace_chinese_name(part.replace(" ", ""), make_generator)
        return _replace_word(part, make_generator)

    return _NAME_PART.sub(replace_part, fold(mention))


def _replace_chinese_name(name: str, make_generator: GeneratorFactory) -> str:
    if len(name) > _MAX_HAN_NAME_LENGTH or not name.isalpha():
        generator = make_generator("zh_CN", name)
        return _draw_different(name, lambda: generator.make("minority_name"))

    has_compound_surname = name[:2] in value_lists("zh_CN")["compound_surname"]
    surname = name[:2] if has_compound_surname else name[0]
    surname_generator = make_generator("zh_CN", f"surname {surname}")
    new_surname = _draw_different(surname, lambda: surname_generator.make("surname"))

    given_name = name.removeprefix(surname)
    given_generator = make_generator("zh_CN", f"given {given_name}")
    characters = characters_like(given_name)

    def draw_given_name() -> str:
        return "".join(given_generator.random.choices(characters, k=len(given_name)))

    return new_surname + _draw_different(given_name, draw_given_name)


def _replace_word(word: str, make_generator: GeneratorFactory) -> str:
    """Replace an initial, a given name or a surname with another one, in the same case."""
    generator = make_generator("en_US", word.lower())
    if len(word) == 1:
        new_word = _draw_different(word, lambda: generator.random.choice(string.ascii_uppercase))
    elif word.title() in _given_names():
        names, weights = name_table("en_US", english_name_list(word.title()))
        new_word = _draw_different(word, lambda: generator.random.choices(names, cum_weights=weights)[0])
    else:
        new_word = _draw_different(word, lambda: generator.make("surname"))
    return match_case(new_word, word)


def _draw_different(original: str, draw: Callable[[], str]) -> str:
    """Call `draw` until the result does not contain `original`, and has none of its first four Chinese characters."""
    if not original:
        return ""
    forbidden = set(original[:_MAX_HAN_NAME_LENGTH])
    while True:
        candidate = draw()
        is_different = original.lower() not in candidate.lower() and forbidden.isdisjoint(HAS_HAN.findall(candidate))
        if is_different and fits_big5(candidate):
            return candidate


@cache
def _given_names() -> frozenset[str]:
    census_names, _ = name_table("en_US", "first_names")
    return frozenset([*census_names, *value_lists("en_US")["world_given"]])
