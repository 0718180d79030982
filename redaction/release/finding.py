"""The first pass: run the detectors on batches of texts, and store what they find."""

import re
from collections.abc import Callable, Iterable, Sequence

from corpus.folding import HAS_HAN, fold
from corpus.readers.field_names import is_clinical_section
from redaction.anonymization.anonymizer import AnonymizedText
from redaction.deidentifier import Deidentifier
from redaction.detection.clues import (
    find_fields_in_text,
    find_names_after_labels,
    find_numbers_after_labels,
    first_name_in,
    holds_no_phi,
    is_label,
    is_placeholder,
)
from redaction.detection.detectors.gazetteer import is_ordinary_word
from redaction.detection.findings import Decision, Finding
from redaction.detection.fusion.resolver import subtract_decisions
from redaction.detection.person_names import could_be_name, find_bare_names, find_lone_names, starts_with_surname
from redaction.detection.pinyin import pinyin_spellings
from redaction.detection.visible import VisibleText
from redaction.release.decoding.escapes import DecodedText
from redaction.release.editing import Editor, Kind, Text
from redaction.release.grids import learn_from_lines
from redaction.release.identifiers import is_distinctive
from redaction.release.markup import Markup
from redaction.release.pages import learn_from_tables
from redaction.release.reading import Reading, is_trivial, labelled_phi, text_hash
from redaction.release.store import FindingStore

# Called with the number of characters in each finished batch.
ProgressCallback = Callable[[int], None]

BATCH_CHARACTERS = 30_000
# Counted for each text, so that a batch of empty notes fills up too.
TEXT_OVERHEAD = 10
# Up to this length a value gives a model little context, so a model alone must be confident to change it.
_SHORT_VALUE_LENGTH = 24
_MAX_BARE_NAME_CONTEXT = 80
_LIKELY_VOTE = 0.7
_CONFIDENT_VOTE = 0.9
_MAX_MENTION_LENGTH = 200
# With its space. A shorter name, such as "he li" or "an ye", may occur by chance in English.
_MIN_DISTINCTIVE_PINYIN_LENGTH = 8
_TITLES = ("Mrs", "Miss", "Prof", "Doctor", "Nurse", "The", "And")
_RULE_DETECTORS = ("rules", "gazetteer")


class FindingEditor(Editor):
    """Collects texts into batches, runs the detectors and stores the decisions. It changes no text."""

    def __init__(self, deidentifier: Deidentifier, store: FindingStore, on_progress: ProgressCallback | None) -> None:
        self._ensemble = deidentifier.ensemble
        self._resolver = deidentifier.resolver
        self._store = store
        self._on_progress = on_progress
        self._batch: list[tuple[int, Text, Reading]] = []
        self._batch_characters = 0

    def deidentify(self, text: Text) -> AnonymizedText:
        if is_trivial(text):
            return AnonymizedText(text.text)
        if text.spans:
            self._learn_labels(text)
        learn_from_lines(text.text, text, self)
        reading = Reading.from_text(text)
        if "</t" in reading.decoded.text.lower():
            learn_from_tables(Markup(reading.decoded.text, is_html=True).root, text, self)
        for payload in reading.payloads:
            if payload.text:
                self.deidentify(text.with_text(payload.text, Kind.VALUE, text.label))
        if text.kind is not Kind.SYNTAX:
            self._batch.append((text_hash(text), text, reading))
            self._batch_characters += len(text.text) + TEXT_OVERHEAD
            if self._batch_characters >= BATCH_CHARACTERS:
                self.flush()
        return AnonymizedText(text.text)

    def learn(self, value: Text, phi_type: str) -> None:
        decoded = DecodedText.from_text(value.text).text
        mention = " ".join(fold(VisibleText.from_text(decoded).text).split())
        if len(mention) > _MAX_MENTION_LENGTH or holds_no_phi(mention, phi_type):
            return
        self._store.add_mentions((*value.scopes, *value.adds_to), {mention: phi_type}, is_given=True)
        self._hide_everywhere_if_distinctive(mention, phi_type)
        if phi_type == "PERSON" and not HAS_HAN.search(mention):
            self._learn_latin_name(mention.title(), value)
        elif phi_type == "PERSON":
            # The field may hold several names, or a name and a remark: 王芳（女儿）.
            words = {first_name_in(word) for word in re.findall(f"{HAS_HAN.pattern}+", mention)} - {mention}
            for word in filter(could_be_name, words):
                self.learn(value.with_text(word), phi_type)

    def _learn_latin_name(self, name: str, value: Text) -> None:
        """Learn a name's words and their other order. Imogen Pellow is also "Mrs Pellow" and PELLOW_IMOGEN."""
        if not could_be_name(name):
            return
        words = [word for word in re.findall(r"[^\W\d_]{3,}", name) if word not in _TITLES]
        scopes = (*value.scopes, *value.adds_to)
        self._store.add_mentions(scopes, dict.fromkeys(words, "PERSON"))
        in_any_case = [word for word in words if not is_ordinary_word(word.lower())]
        self._store.add_mentions(scopes, dict.fromkeys(in_any_case, "PERSON"), is_given=True)
        if len(words) == 2:
            for spelling in (words, words[::-1]):
                self._store.identifiers.add(" ".join(spelling), "PERSON")

    def _learn_labels(self, text: Text) -> None:
        utf16 = text.text.encode("utf-16-le", "ignore")
        for start, end, phi_type in labelled_phi(text):
            # Tools in a browser count an emoji as two characters, so after one a label has two possible meanings.
            in_utf16_units = utf16[2 * start : 2 * end].decode("utf-16-le", "ignore")
            for mention in {text.text[start:end], in_utf16_units}:
                self.learn(text.with_text(mention), phi_type)

    def flush(self) -> None:
        """Process the texts that are waiting in the batch."""
        decisions_by_hash = {}
        new_texts = {}
        for hash_, text, reading in self._batch:
            if hash_ not in decisions_by_hash:
                decisions_by_hash[hash_] = self._store.read_decisions(hash_)
            if decisions_by_hash[hash_] is None:
                new_texts[hash_] = (text, reading)

        notes = [reading.note for _, reading in new_texts.values()]
        found = self._resolver.decide_within_notes(notes, self._ensemble.find(notes)) if notes else []
        for (hash_, (text, reading)), decisions in zip(new_texts.items(), found, strict=True):
            decisions_by_hash[hash_] = decisions = self._complete(text, reading, decisions)
            self._store.add_decisions(hash_, decisions)

        for hash_, text, reading in self._batch:
            if stored := decisions_by_hash[hash_]:
                self._remember(text, reading, stored)
        if self._on_progress:
            self._on_progress(sum(len(text.text) for _, text, _ in self._batch))
        self._batch = []
        self._batch_characters = 0

    def _complete(self, text: Text, reading: Reading, decisions: list[Decision]) -> list[Decision]:
        """Drop the decisions that are too weak for this kind of text, and add what its structure shows."""
        content = reading.note.text
        is_short = len(content) - reading.offset <= _SHORT_VALUE_LENGTH
        if text.kind is Kind.CODE:
            decisions = [decision for decision in decisions if _rule_vote(decision) >= _CONFIDENT_VOTE]
        elif text.kind is not Kind.NOTE and is_short:
            decisions = [
                decision for decision in decisions if _rule_vote(decision) or decision.max_vote >= _CONFIDENT_VOTE
            ]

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
            clues = self._ensemble.allow_list.filter(content, {"": clues})[""]
            decisions = hide_also(decisions, clues, "field")
        return [
            decision._replace(start=max(decision.start, reading.offset))
            for decision in decisions
            if decision.end > reading.offset
        ]

    def _remember(self, text: Text, reading: Reading, decisions: list[Decision]) -> None:
        mentions = self._resolver.mentions(reading.note, decisions)
        self._store.add_mentions((*text.scopes, *text.adds_to), mentions)
        if not self._resolver.keeps_consistent:
            return
        for decision in decisions:
            # The rule for addresses without a label often takes in a word too many.
            if decision.is_hidden and (decision.type != "LOCATION" or decision.max_vote >= _CONFIDENT_VOTE):
                mention = fold(reading.note.text[decision.start : decision.end])
                if decision.type == "PERSON" and not _is_sure_name(decision, mention):
                    continue
                self._hide_everywhere_if_distinctive(mention, decision.type)

    def _hide_everywhere_if_distinctive(self, mention: str, phi_type: str) -> None:
        if not is_distinctive(mention, phi_type):
            return
        self._store.identifiers.add(mention, phi_type)
        for spelling in pinyin_spellings(mention) if phi_type == "PERSON" else ():
            if len(spelling) >= _MIN_DISTINCTIVE_PINYIN_LENGTH:
                self._store.identifiers.add(spelling, phi_type)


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
    return max(decision.votes.get(name, 0.0) for name in _RULE_DETECTORS)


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
