"""Surrogate names. Surname and given name are drawn apart, so that 王主任 and 王芳 still share theirs."""

import re
import string
from collections.abc import Callable
from functools import cache

from corpus.folding import HAS_HAN, fold
from corpus.surrogates import Surrogates, name_table, value_lists

# For a locale and a label of what is drawn: a generator that follows from the key and the patient.
Source = Callable[[str, str], Surrogates]

_PIECE = re.compile(rf"{HAS_HAN.pattern}(?:[ ·.*X]*{HAS_HAN.pattern})*|[^\W\d_]+|\d+")
_LONGEST_HAN_NAME = 4


def surrogate_name(mention: str, source: Source) -> str:
    return _PIECE.sub(lambda piece: _piece(piece[0], source), fold(mention))


def _piece(name: str, source: Source) -> str:
    if name.isdigit():
        return source("en_US", name).same_shape(name)
    if not HAS_HAN.match(name):
        return _word(name, source)
    name = name.replace(" ", "")
    if len(name) > _LONGEST_HAN_NAME or not name.isalpha():
        return _other(name, source("zh_CN", name), lambda values: values.make("minority_name"))
    surname = name[:2] if name[:2] in value_lists("zh_CN")["compound_surname"] else name[0]
    given = name.removeprefix(surname)
    new_surname = _other(surname, source("zh_CN", f"surname {surname}"), lambda values: values.make("surname"))
    template = "{given_character}" * len(given)
    return new_surname + _other(given, source("zh_CN", f"given {given}"), lambda values: values.grammar.text(template))


def _word(word: str, source: Source) -> str:
    values = source("en_US", word.lower())
    if len(word) == 1:
        new = _other(word, values, lambda values: values.random.choice(string.ascii_uppercase))
    else:
        new = _other(word, values, lambda values: values.make("given" if word.title() in _given_names() else "surname"))
    return new.upper() if word.isupper() else new.lower() if word.islower() else new


def _other(old: str, values: Surrogates, draw: Callable[[Surrogates], str]) -> str:
    """Nothing of a Chinese name stays in its part of the new one."""
    while old:
        new = draw(values)
        if new.lower() != old.lower() and (
            new.isascii() or set(HAS_HAN.findall(new)).isdisjoint(old[:_LONGEST_HAN_NAME])
        ):
            return new
    return ""


@cache
def _given_names() -> frozenset[str]:
    return frozenset([*name_table("en_US", "first_names")[0], *value_lists("en_US")["world_given"]])
