"""Rules as data: their file format, and how a pattern is compiled."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, field_validator, model_validator

from corpus.characters import HAN
from corpus.folding import fold
from corpus.readers.yaml_file import read_yaml
from redaction.detection.findings import CERTAIN
from runkit.errors import UserError
from runkit.settings import Settings, explain

CUE = "<cue>"
LONGEST_RUN = 64

_PART = re.compile(r"(?<!\?P)<([a-z_]+)>")
# Escapes and character classes, which stay as they are, or a quantifier that has no upper bound.
_UNBOUNDED = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|(?<![*+?}])([*+])|\{(\d+),\}")

Words = Annotated[
    list[str],
    BeforeValidator(
        lambda words: [each.replace("_", " ") for each in words.split()] if isinstance(words, str) else words
    ),
]


class Rule(Settings):
    type: str = Field(min_length=1)
    pattern: str = Field(min_length=1)
    # The pattern is tried only where one of these words stands, or only where a number begins.
    cues: Words = Field(default=[])
    at: Literal["anywhere", "number"] = "anywhere"
    confidence: float = Field(default=CERTAIN, gt=0, le=1)

    @field_validator("type")
    @classmethod
    def _in_one_spelling(cls, kind: str) -> str:
        return fold(kind).strip(" .").upper()

    @model_validator(mode="after")
    def _cues_have_a_place(self) -> Self:
        if bool(self.cues) != (CUE in self.pattern):
            raise ValueError(f"a rule with 'cues' needs {CUE} in its pattern, and the other way round")
        return self


class RuleBook(Settings):
    format_version: Literal[1] = 1
    parts: dict[str, str] = Field(default={})
    rules: list[Rule] = Field(default=[])
    keep: Words = Field(default=[])

    def extended(self, paths: Iterable[Path]) -> "RuleBook":
        book = self
        for path in paths:
            own = _read(path)
            # Parts are filled in now, so that a file's own cannot change the rules before it.
            parts, rules = book.parts | own.parts, []
            for number, rule in enumerate(own.rules, 1):
                try:
                    rules.append(rule.model_copy(update={"pattern": _with_parts(rule.pattern, parts)}))
                    if compiled(rules[-1]).fullmatch(""):
                        raise re.error("it matches empty text")
                except (re.error, RecursionError, OverflowError) as error:
                    raise UserError(f"{path}: the pattern of rule {number} is not usable: {error}. Mend it.") from None
            book = RuleBook(parts=parts, rules=[*book.rules, *rules], keep=[*book.keep, *own.keep])
        return book


@cache
def shipped_rules() -> RuleBook:
    return RuleBook(parts={"han": f"[{HAN}]"}).extended(sorted((Path(__file__).parent / "rule_files").glob("*.yaml")))


def compiled(rule: Rule) -> re.Pattern[str]:
    """For folded text. Every repetition is bounded, so that a long run of digits or spaces costs linear time."""
    cues = "|".join(re.escape(fold(cue)) for cue in sorted(rule.cues, key=len, reverse=True))
    return re.compile(_UNBOUNDED.sub(_bounded, _folded(rule.pattern)).replace(CUE, f"(?i:{cues})"))


def _read(path: Path) -> RuleBook:
    content: Any = read_yaml(path)
    if not isinstance(content, dict):
        raise UserError(f"{path} is not a rule file. Write `rules:`, with a type and a pattern for each, or `keep:`.")
    try:
        return RuleBook.model_validate({key: value for key, value in content.items() if value is not None})
    except ValidationError as error:
        raise UserError(f"{path}: {explain(error, RuleBook)}") from None


def _with_parts(pattern: str, parts: dict[str, str]) -> str:
    def part(name: re.Match[str]) -> str:
        if name[0] != CUE and name[1] not in parts:
            raise re.error(f"there is no part called {name[0]}")
        return CUE if name[0] == CUE else f"(?:{_with_parts(parts[name[1]], parts)})"

    return _PART.sub(part, pattern)


def _folded(pattern: str) -> str:
    """A full-width bracket in a pattern stands for the character, not for a group. The ends of ranges stay."""
    return re.sub(r".-.|[^\x00-\x7f]", lambda each: each[0] if each[0] in HAN else _literal(each[0]), pattern)


def _literal(text: str) -> str:
    return "".join(each if each.isascii() else re.escape(fold(each)) for each in text)


def _bounded(match: re.Match[str]) -> str:
    if not (match[1] or match[2]):
        return match[0]
    least = int(match[2] or match[1] == "+")
    return f"{{{least},{least + LONGEST_RUN}}}"
