"""Read rule files and compile their patterns. docs/rules.md describes the file format."""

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
from runkit.settings import Settings, format_validation_error

# In a pattern, this stands for any of the rule's cue words.
CUE = "<cue>"
_MAX_REPEATS = 64

# `<name>`, but not the named group `(?P<name>`.
_PART_REFERENCE = re.compile(r"(?<!\?P)<([a-z_]+)>")
_UNBOUNDED_QUANTIFIER = re.compile(
    r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]"  # Escapes and character classes are matched only to be skipped.
    r"|(?<![*+?}])(?P<symbol>[*+])"  # After another quantifier, + means "possessive".
    r"|\{(?P<minimum>\d+),\}"
)
_RANGE_OR_NON_ASCII = re.compile(r".-.|[^\x00-\x7f]")


def _split_words(words: Any) -> Any:
    """Accept a string of words in place of a list. In such a string, _ is a space inside a word."""
    if isinstance(words, str):
        return [word.replace("_", " ") for word in words.split()]
    return words


Words = Annotated[list[str], BeforeValidator(_split_words)]


class Rule(Settings):
    """A regular expression that finds one type of PHI."""

    type: str = Field(min_length=1)
    pattern: str = Field(min_length=1)
    # If there are cue words, the pattern is tried only near them.
    cues: Words = Field(default=[])
    # Without cue words, "number" tries the pattern only where a number starts.
    at: Literal["anywhere", "number"] = "anywhere"
    confidence: float = Field(default=CERTAIN, gt=0, le=1)

    @field_validator("type")
    @classmethod
    def _normalize_type(cls, phi_type: str) -> str:
        return fold(phi_type).strip(" .").upper()

    @model_validator(mode="after")
    def _check_cues_match_pattern(self) -> Self:
        if bool(self.cues) != (CUE in self.pattern):
            raise ValueError(f"a rule must have both 'cues' and {CUE} in its pattern, or neither")
        return self


class RuleBook(Settings):
    """The contents of one or more rule files."""

    format_version: Literal[1] = 1
    # Named pieces of pattern, which rules refer to as `<name>`.
    parts: dict[str, str] = Field(default={})
    rules: list[Rule] = Field(default=[])
    # The allow-list: terms that are never PHI.
    keep: Words = Field(default=[])

    def with_files(self, paths: Iterable[Path]) -> "RuleBook":
        """Return a rule book that also has the contents of these rule files."""
        book = self
        for path in paths:
            added = _read_rule_file(path)
            parts = book.parts | added.parts
            rules = list(book.rules)
            for number, rule in enumerate(added.rules, 1):
                try:
                    # Parts are expanded at once, so that a later file's parts cannot change this rule.
                    rules.append(_expand_and_check(rule, parts))
                except (re.error, RecursionError, OverflowError) as error:
                    raise UserError(f"{path}: the pattern of rule {number} is invalid: {error}. Correct it.") from None
            book = RuleBook(parts=parts, rules=rules, keep=[*book.keep, *added.keep])
        return book


@cache
def shipped_rules() -> RuleBook:
    """Return the built-in rules."""
    paths = sorted((Path(__file__).parent / "rule_files").glob("*.yaml"))
    return RuleBook(parts={"han": f"[{HAN}]"}).with_files(paths)


def compile_rule(rule: Rule) -> re.Pattern[str]:
    """Compile a rule's pattern for folded text.

    Every repetition gets an upper bound, so that a long run of digits or spaces takes linear time.
    """
    pattern = _RANGE_OR_NON_ASCII.sub(_fold_literal, rule.pattern)
    pattern = _UNBOUNDED_QUANTIFIER.sub(_bound_quantifier, pattern)
    longest_first = sorted(rule.cues, key=len, reverse=True)
    any_cue = "|".join(re.escape(fold(cue)) for cue in longest_first)
    return re.compile(pattern.replace(CUE, f"(?i:{any_cue})"))


def _read_rule_file(path: Path) -> RuleBook:
    content: Any = read_yaml(path)
    if not isinstance(content, dict):
        raise UserError(
            f"{path} is not a rule file. Write `rules:`, with a type and a pattern for each rule, or write `keep:`."
        )
    try:
        return RuleBook.model_validate({key: value for key, value in content.items() if value is not None})
    except ValidationError as error:
        raise UserError(f"{path}: {format_validation_error(error, RuleBook)}") from None


def _expand_and_check(rule: Rule, parts: dict[str, str]) -> Rule:
    expanded = rule.model_copy(update={"pattern": _expand_parts(rule.pattern, parts)})
    if compile_rule(expanded).fullmatch(""):
        raise re.error("it matches empty text")
    return expanded


def _expand_parts(pattern: str, parts: dict[str, str]) -> str:
    def expand(match: re.Match[str]) -> str:
        reference, name = match[0], match[1]
        if reference == CUE:
            return CUE
        if name not in parts:
            raise re.error(f"there is no part called {reference}")
        return f"(?:{_expand_parts(parts[name], parts)})"

    return _PART_REFERENCE.sub(expand, pattern)


def _fold_literal(match: re.Match[str]) -> str:
    """Fold and escape non-ASCII characters, so that a full-width bracket matches a bracket and opens no group."""
    if match[0] in HAN:  # One of the ranges of `<han>`, whose ends must not move.
        return match[0]
    return "".join(character if character.isascii() else re.escape(fold(character)) for character in match[0])


def _bound_quantifier(match: re.Match[str]) -> str:
    if match["symbol"]:
        minimum = 1 if match["symbol"] == "+" else 0
    elif match["minimum"]:
        minimum = int(match["minimum"])
    else:
        return match[0]
    return f"{{{minimum},{minimum + _MAX_REPEATS}}}"
