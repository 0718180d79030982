"""The template language of made-up values and notes.

    {name}        one entry of that list        {a|b|}     one of these
    {1-12}        a number; {01-12} pads it     {1-12:zh}  in Chinese numerals
    {#6} {#6-9}   that many digits              {@2}       that many capitals
    {DATE:...}    a labelled span               \\n         a line break

A list is a YAML string: an entry on each line or, on a single line, an entry for each word.
"""

import re
import string
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from random import Random

import yaml

from corpus.document import Span
from corpus.surrogates.numerals import to_chinese

_RANGE = re.compile(r"([\d.]+)-([\d.]+)(:zh)?")
_CODE = re.compile(r"([#@])(\d+)(?:-(\d+))?")
_LABEL = re.compile(r"([A-Z]+):(.*)", re.DOTALL)

Lists = Mapping[str, list[str]]
Filled = tuple[str, list[Span]]


@cache
def read_lists(*paths: Path) -> Lists:
    """A later file's list takes the place of an earlier one's."""
    lists = {}
    for path in paths:
        for name, entries in yaml.load(path.read_text(encoding="utf-8"), yaml.CBaseLoader).items():
            lists[name] = entries.splitlines() if "\n" in entries else entries.split()
    return lists


class Grammar:
    def __init__(self, lists: Lists, random: Random, makers: Mapping[str, Callable[[], str]]) -> None:
        self._lists, self._random = lists, random
        # Slots that code fills. They win over lists.
        self.makers = dict(makers)

    def text(self, template: str) -> str:
        return self.fill(template)[0]

    def fill(self, template: str) -> Filled:
        text, spans = "", []
        for index, part in enumerate(_parts(template)):
            value, inner = self._slot(part) if index % 2 else (part, [])
            spans += [Span(span.start + len(text), span.end + len(text), span.type) for span in inner]
            text += value
        return text, spans

    def _slot(self, slot: str) -> Filled:
        random = self._random
        if slot in self.makers:
            return self.makers[slot](), []
        if slot in self._lists:
            return self.fill(random.choice(self._lists[slot]))
        if len(options := _options(slot)) > 1:
            return self.fill(random.choice(options))
        if label := _LABEL.fullmatch(slot):
            value = self.text(label[2])
            return value, [Span(0, len(value), label[1])]
        if code := _CODE.fullmatch(slot):
            count = random.randint(int(code[2]), int(code[3] or code[2]))
            return "".join(random.choices(string.digits if code[1] == "#" else string.ascii_uppercase, k=count)), []
        if "{" in slot:
            return self.fill(slot)
        if not (bounds := _RANGE.fullmatch(slot)):
            raise KeyError(slot)
        low, high, is_chinese = bounds.groups()
        if "." in low:
            return f"{random.uniform(float(low), float(high)):.{len(low.partition('.')[2])}f}", []
        number = random.randint(int(low), int(high))
        return to_chinese(number) if is_chinese else str(number).zfill(len(low)), []


@cache
def _parts(template: str) -> list[str]:
    """Text and the contents of the outermost braces, in turn."""
    parts, depth = [""], 0
    for character in template.replace("\\n", "\n"):
        depth += (character == "{") - (character == "}")
        if (character, depth) in (("{", 1), ("}", 0)):
            parts.append("")
        else:
            parts[-1] += character
    return parts


@cache
def _options(slot: str) -> list[str]:
    options, depth = [""], 0
    for character in slot:
        depth += (character == "{") - (character == "}")
        if character == "|" and not depth:
            options.append("")
        else:
            options[-1] += character
    return options
