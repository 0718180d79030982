"""Run the detectors on one batch of texts. This needs no other batch, so any worker can do it."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from corpus.folding import fold
from corpus.readers.field_names import is_clinical_section
from redaction.deidentifier import Deidentifier
from redaction.detection.clues import (
    find_fields_in_text,
    find_names_after_labels,
    find_numbers_after_labels,
    is_label,
    is_placeholder,
)
from redaction.detection.detectors.rules import AllowList
from redaction.detection.findings import Decision, Finding
from redaction.detection.fusion.resolver import subtract_decisions
from redaction.detection.person_names import find_bare_names, find_lone_names, starts_with_surname
from redaction.detection.pinyin import pinyin_spellings
from redaction.detection.visible import VisibleText
from redaction.release.batches import Batch
from redaction.release.editing import Kind, Text
from redaction.release.identifiers import is_distinctive
from redaction.release.reading import Reading
from redaction.release.store import decisions_from_json
from redaction.settings import RULE_DETECTORS

# Up to this length a value gives a model little context, so a model alone must be confident to change it.
_SHORT_VALUE_LENGTH = 24
_MAX_BARE_NAME_CONTEXT = 80
_LIKELY_VOTE = 0.7
_CONFIDENT_VOTE = 0.9
# With its space. A shorter name, such as "he li" or "an ye", may occur by chance in English.
_MIN_DISTINCTIVE_PINYIN_LENGTH = 8


class Detected(NamedTuple):
    """What was found in a batch."""

    # For each new text, by its hash: its decisions as JSON, and the mentions to hide in the rest of its scopes.
    decisions: dict[int, str]
    mentions: dict[int, dict[str, str]]
    # The mentions to hide everywhere, with their types.
    identifiers: list[tuple[str, str]]
    # For every text, new or not: its hash, and the scopes that it adds to.
    scopes: list[tuple[int, tuple[str, ...]]]


def detect_batch(deidentifier: Deidentifier, batch: Batch, earlier_decisions: list[str] | None) -> Detected:
    """Find the PHI in a batch. If an interrupted run has left its `earlier_decisions`, the detectors do not run."""
    resolver, ensemble = deidentifier.resolver, deidentifier.ensemble
    items = batch.items()
    new_items = [item for item in items if item.is_new]
    readings = [Reading.from_text(item.text) for item in new_items]
    notes = [reading.note for reading in readings]
    if earlier_decisions is not None:
        by_text = [decisions_from_json(decisions) for decisions in earlier_decisions]
    else:
        found = resolver.decide_within_notes(notes, ensemble.find(notes)) if notes else []
        by_text = [
            _complete(item.text, reading, decisions, ensemble.allow_list)
            for item, reading, decisions in zip(new_items, readings, found, strict=True)
        ]

    detected = Detected({}, {}, [], [(item.text_hash, (*item.text.scopes, *item.text.adds_to)) for item in items])
    for item, note, decisions in zip(new_items, notes, by_text, strict=True):
        detected.decisions[item.text_hash] = json.dumps(decisions)
        detected.mentions[item.text_hash] = resolver.mentions(note, decisions)
        if resolver.keeps_consistent:
            detected.identifiers.extend(_find_identifiers(note.text, decisions))
    return detected


def identifier_spellings(mention: str, phi_type: str) -> Iterator[tuple[str, str]]:
    """Yield a mention and its pinyin, each with its type, if they are distinctive enough to hide everywhere."""
    if not is_distinctive(mention, phi_type):
        return
    yield mention, phi_type
    for spelling in pinyin_spellings(mention) if phi_type == "PERSON" else ():
        if len(spelling) >= _MIN_DISTINCTIVE_PINYIN_LENGTH:
            yield spelling, phi_type


def _find_identifiers(content: str, decisions: Sequence[Decision]) -> Iterator[tuple[str, str]]:
    for decision in decisions:
        # The rule for addresses without a label often takes in a word too many.
        if decision.is_hidden and (decision.type != "LOCATION" or decision.max_vote >= _CONFIDENT_VOTE):
            mention = fold(content[decision.start : decision.end])
            if decision.type != "PERSON" or _is_sure_name(decision, mention):
                yield from identifier_spellings(mention, decision.type)


def _complete(text: Text, reading: Reading, decisions: list[Decision], allow_list: AllowList) -> list[Decision]:
    """Drop the decisions that are too weak for this kind of text, and add what its structure shows."""
    content = reading.note.text
    is_short = len(content) - reading.offset <= _SHORT_VALUE_LENGTH
    if text.kind is Kind.CODE:
        decisions = [decision for decision in decisions if _rule_vote(decision) >= _CONFIDENT_VOTE]
    elif text.kind is not Kind.NOTE and is_short:
        decisions = [decision for decision in decisions if _rule_vote(decision) or decision.max_vote >= _CONFIDENT_VOTE]

    decisions = [decision for decision in decisions if not _is_false_name(decision, content)]

    visible = VisibleText.from_text(content)
    folded = fold(visible.text)
    clues = [
        *find_fields_in_text(content),
        *visible.to_original_offsets([*find_names_after_labels(folded), *find_numbers_after_labels(folded)]),
    ]
    is_value = text.kind in (Kind.VALUE, Kind.KEY) and len(content) <= _MAX_BARE_NAME_CONTEXT
    if is_value or len(content) - reading.offset <= 4:
        clues += find_bare_names(fold(content))
    elif text.kind is not Kind.CODE:
        clues += find_lone_names(fold(content))
    if clues:
        clues = allow_list.filter(content, {"": clues})[""]
        decisions = hide_also(decisions, clues, "field")
    return [
        decision._replace(start=max(decision.start, reading.offset))
        for decision in decisions
        if decision.end > reading.offset
    ]


def _is_false_name(decision: Decision, content: str) -> bool:
    """Return whether a name is really the next header of a table, or a placeholder such as 请选择 (please choose)."""
    mention = content[decision.start : decision.end]
    if decision.type != "PERSON":
        return False
    is_heading = is_clinical_section(mention) and len(mention) <= 4 and not starts_with_surname(mention)
    return is_label(mention) or is_heading or (len(mention) > 1 and is_placeholder(mention))


def _is_sure_name(decision: Decision, mention: str) -> bool:
    """Return whether a name may be hidden in the whole output, where one false positive would do much harm."""
    is_likely = decision.max_vote >= _LIKELY_VOTE and any(find_bare_names(mention))
    return is_likely or decision.max_vote >= _CONFIDENT_VOTE


def _rule_vote(decision: Decision) -> float:
    return max(decision.votes.get(name, 0.0) for name in RULE_DETECTORS)


def hide_also(decisions: Sequence[Decision], findings: Iterable[Finding], voter: str) -> list[Decision]:
    """Hide `findings` too. Each is merged with the hidden spans that it overlaps. Both lists have no overlaps."""
    hidden = [decision for decision in decisions if decision.is_hidden]
    added = [Decision(*finding, {voter: finding.confidence}, True) for finding in findings]
    if not added:
        return list(decisions)
    merged: list[Decision] = []
    # Of two spans that start together the longer comes first, and gives its type. The sort keeps a detector's first.
    for decision in sorted([*hidden, *added], key=lambda decision: (decision.start, -decision.end)):
        if not merged or decision.start >= merged[-1].end:
            merged.append(decision)
        elif decision.end > merged[-1].end or voter not in decision.votes:
            last = merged[-1]
            merged[-1] = last._replace(end=max(last.end, decision.end), votes=decision.votes | last.votes)
    left = subtract_decisions([decision for decision in decisions if not decision.is_hidden], merged)
    return sorted([*merged, *left], key=lambda decision: decision.start)
