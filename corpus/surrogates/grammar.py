"""The template language for made-up values and notes. A template is text with slots in braces, which can be nested.

    {name}          A random entry of the list `name`. The entry is a template too.
    {a|b|}          One of these alternatives. One can be empty.
    {1-12}          A number in that range. {01-12} pads it with zeros, and {3.0-5.5} has one decimal.
    {1-12:zh}       A number in Chinese numerals.
    {#6} {#6-9}     That many digits.
    {@2}            That many capitals.
    {DATE:...}      The text after the colon, labelled as a span of type DATE.
    \\n              A line break.

In a YAML file, a list is one string. Each line is an entry or, if there is only one line, each word is.
"""

import re
import string
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from random import Random

import yaml

from corpus.document import Span
from corpus.surrogates.numerals import to_chinese

_LABELLED_SLOT = re.compile(r"(?P<type>[A-Z]+):(?P<template>.*)", re.DOTALL)
_CODE_SLOT = re.compile(r"(?P<symbol>[#@])(?P<min_length>\d+)(?:-(?P<max_length>\d+))?")
_NUMBER_SLOT = re.compile(r"(?P<low>[\d.]+)-(?P<high>[\d.]+)(?P<in_chinese>:zh)?")

# The entries of each list, by the list's name.
Lists = Mapping[str, list[str]]


@cache
def read_lists(*paths: Path) -> Lists:
    """Read the lists in YAML files. A list in a later file replaces one of the same name in an earlier file."""
    lists = {}
    for path in paths:
        # The base loader keeps every value a string, even `No` and `007`.
        content = yaml.load(path.read_text(encoding="utf-8"), yaml.CBaseLoader)
        for name, entries in content.items():
            lists[name] = entries.splitlines() if "\n" in entries else entries.split()
    return lists


def shift_spans(spans: Iterable[Span], offset: int) -> list[Span]:
    """Return the spans as they lie after `offset` characters are put before their text."""
    return [Span(span.start + offset, span.end + offset, span.type) for span in spans]


class Grammar:
    """Fills templates with random choices from named lists."""

    def __init__(self, lists: Lists, random: Random, slot_functions: Mapping[str, Callable[[], str]]) -> None:
        self._lists = lists
        self._random = random
        # Slots that are filled by calling a function. They take priority over lists of the same name.
        self._slot_functions = dict(slot_functions)

    def set_constant(self, slot: str, value: str) -> None:
        """Fill `slot` with `value` from now on."""
        self._slot_functions[slot] = lambda: value

    def text(self, template: str) -> str:
        """Fill a template, and return only the text."""
        text, _ = self.fill(template)
        return text

    def fill(self, template: str) -> tuple[str, list[Span]]:
        """Fill a template, and return the text with its labelled spans."""
        text, spans = "", []
        for index, part in enumerate(_split_slots(template)):
            is_slot = index % 2 == 1
            if is_slot:
                value, value_spans = self._fill_slot(part)
                spans += shift_spans(value_spans, len(text))
                text += value
            else:
                text += part
        return text, spans

    def _fill_slot(self, slot: str) -> tuple[str, list[Span]]:
        """Fill one slot, given without its braces."""
        if slot in self._slot_functions:
            return self._slot_functions[slot](), []
        if slot in self._lists:
            return self.fill(self._random.choice(self._lists[slot]))
        alternatives = _split_alternatives(slot)
        if len(alternatives) > 1:
            return self.fill(self._random.choice(alternatives))
        if labelled := _LABELLED_SLOT.fullmatch(slot):
            value = self.text(labelled["template"])
            return value, [Span(0, len(value), labelled["type"])]
        if code := _CODE_SLOT.fullmatch(slot):
            return self._draw_code(code), []
        if "{" in slot:
            return self.fill(slot)
        if number := _NUMBER_SLOT.fullmatch(slot):
            return self._draw_number(number), []
        raise KeyError(slot)

    def _draw_code(self, slot: re.Match[str]) -> str:
        min_length = int(slot["min_length"])
        max_length = int(slot["max_length"] or min_length)
        length = self._random.randint(min_length, max_length)
        alphabet = string.digits if slot["symbol"] == "#" else string.ascii_uppercase
        return "".join(self._random.choices(alphabet, k=length))

    def _draw_number(self, slot: re.Match[str]) -> str:
        """Draw a number, and write it with the padding or the decimals of the range's lower bound."""
        low, high = slot["low"], slot["high"]
        if "." in low:
            num_decimals = len(low.partition(".")[2])
            return f"{self._random.uniform(float(low), float(high)):.{num_decimals}f}"
        number = self._random.randint(int(low), int(high))
        return to_chinese(number) if slot["in_chinese"] else str(number).zfill(len(low))


@cache
def _split_slots(template: str) -> list[str]:
    """Split a template at its outermost braces. The parts alternate: text, slot, text, and so on."""
    parts = [""]
    depth = 0
    for char in template.replace("\\n", "\n"):
        depth += _depth_change(char)
        opens_slot = char == "{" and depth == 1
        closes_slot = char == "}" and depth == 0
        if opens_slot or closes_slot:
            parts.append("")
        else:
            parts[-1] += char
    return parts


@cache
def _split_alternatives(slot: str) -> list[str]:
    """Split a slot at each `|` that is not inside a nested slot."""
    alternatives = [""]
    depth = 0
    for char in slot:
        depth += _depth_change(char)
        if char == "|" and depth == 0:
            alternatives.append("")
        else:
            alternatives[-1] += char
    return alternatives


def _depth_change(char: str) -> int:
    return {"{": 1, "}": -1}.get(char, 0)
