"""The second pass: add what was found elsewhere to each text's decisions, and replace its PHI."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Protocol

from corpus.document import Document, Span
from corpus.folding import fold
from redaction.anonymization.anonymizer import AnonymizedText
from redaction.anonymization.surrogates import Origin
from redaction.deidentifier import Deidentifier
from redaction.detection.detectors.gazetteer import MentionMatcher
from redaction.detection.detectors.terms import is_on_word_boundaries
from redaction.detection.findings import CERTAIN, Decision, Finding, hidden_spans
from redaction.detection.fusion.resolver import subtract_decisions
from redaction.detection.visible import VisibleText
from redaction.release.decoding.escapes import DecodedText
from redaction.release.detecting import hide_also
from redaction.release.editing import WITHHELD, Editor, Kind, Text
from redaction.release.reading import Reading, is_trivial, labelled_phi, text_hash
from redaction.release.store import FindingStore

# The type of a span that is an encoded payload.
_ENCODED = "ENCODED"
_MAX_CACHED_LENGTH = 100
_MIN_ID_LENGTH = 4
# A dose or a count of four digits could equal an ID by chance.
_MIN_ID_LENGTH_AMONG_RESULTS = 5


class Listener(Protocol):
    """Is told what the second pass does, apart from the new texts themselves."""

    def on_rewrite(self, text: Text, decisions: Sequence[Decision], anonymized: AnonymizedText) -> None:
        """A text was searched. The offsets are those in the text as the file has it."""

    def count_span(self, phi_type: str, action: str) -> None: ...

    def count_field(self, name: str, outcome: str) -> None: ...

    def withhold(self, what: str) -> None: ...

    def allow(self, term: str) -> None:
        """The output holds this identifier on purpose."""


class RewritingEditor(Editor):
    """Replaces the PHI of each text that the first pass has seen."""

    def __init__(
        self, deidentifier: Deidentifier, store: FindingStore, listener: Listener, keep_pictures: bool
    ) -> None:
        self._resolver = deidentifier.resolver
        self._anonymizer = deidentifier.anonymizer
        self._allow_list = deidentifier.ensemble.allow_list
        self._store = store
        self._identifiers = store.identifiers
        self._listener = listener
        self._keep_pictures = keep_pictures
        # The same short values come again in every row.
        self._find_in_short_text = lru_cache(maxsize=4096)(store.identifiers.find)

    def deidentify(self, text: Text) -> AnonymizedText:
        if is_trivial(text):
            return self._replace_short_number(text)
        reading = Reading.from_text(text)
        decisions = self._decide(text, reading)
        new_payloads = dict(self._rewrite_payloads(text, reading))
        if not decisions and not new_payloads:
            unchanged = AnonymizedText(text.text)
            self._listener.on_rewrite(text, [], unchanged)
            return unchanged
        decisions = _overrule(decisions, list(new_payloads), "decoding")
        return self._replace(text, reading, decisions, new_payloads)

    def replace_value(self, value: Text, phi_type: str) -> str:
        decoded = DecodedText.from_text(value.text)
        # White space around the value stays.
        start = len(decoded.text) - len(decoded.text.lstrip())
        end = len(decoded.text.rstrip())
        decisions = [Decision(start, end, phi_type, CERTAIN, {"field": CERTAIN}, True)] if start < end else []
        reading = Reading(decoded, Document("", decoded.text), 0, [])
        return self._replace(value.with_text(value.text, Kind.VALUE), reading, decisions, {}).text

    def pseudonym(self, identifier: str) -> str:
        self._listener.count_span("ID", "pseudonym")
        return self._anonymizer.pseudonym(identifier)

    def keep(self, value: str) -> None:
        decoded = DecodedText.from_text(value).text
        for text in {decoded, VisibleText.from_text(decoded).text}:
            for hit in self._identifiers.find(text):
                self._listener.allow(hit.term)

    def withhold(self, what: str) -> None:
        self._listener.withhold(what)

    def count_field(self, name: str, outcome: str) -> None:
        self._listener.count_field(name, outcome)

    def _replace_short_number(self, text: Text) -> AnonymizedText:
        """Replace a short number only if it is a copy of an ID in the same scope."""
        min_length = _MIN_ID_LENGTH_AMONG_RESULTS if text.kind is Kind.CODE else _MIN_ID_LENGTH
        may_be_id = len(text.text) >= min_length and text.kind is not Kind.SYNTAX
        # A key may refer to any patient of the export.
        patient = (f"id {text.text}",) if text.kind is Kind.KEY and len(text.text) > _MIN_ID_LENGTH else ()
        scopes = (*text.scopes, *text.reads_from, *patient)
        if may_be_id and self._store.read_mentions(scopes).given.get(text.text) == "ID":
            return AnonymizedText(
                text.text, [Span(0, len(text.text), "ID")], [self.pseudonym(text.text)], ["pseudonym"]
            )
        return AnonymizedText(text.text)

    def _decide(self, text: Text, reading: Reading) -> list[Decision]:
        """Return the decisions for a text, with offsets in `reading.note`."""
        if text.kind is Kind.SYNTAX:
            return hide_also([], self._find_known(reading, None), "consistency")
        decisions = self._store.require_decisions(text_hash(text))
        mentions = self._store.read_mentions((*text.scopes, *text.reads_from))
        decisions = self._resolver.finalize(reading.note, decisions, mentions.found, self._allow_list)
        # File names and keys are often in lower case.
        searched = mentions.matcher if text.kind is Kind.KEY else mentions.given_matcher
        decisions = hide_also(decisions, self._find_known(reading, searched), "consistency")
        if text.kind is Kind.KEY:
            decisions = hide_also(decisions, _find_patient_id(text, reading), "field")
        decisions = [decision for decision in decisions if decision.start >= reading.offset]
        return _overrule(decisions, _labelled_spans(text, reading), "label") if text.spans else decisions

    def _find_known(self, reading: Reading, mentions: MentionMatcher | None) -> list[Finding]:
        """Find `mentions` and the identifiers of the whole input, both in the text and between its HTML tags."""
        content = reading.decoded.text
        findings = self._find_known_in(content, mentions)
        visible = VisibleText.from_text(content)
        if visible.text != content:
            findings += visible.to_original_offsets(self._find_known_in(visible.text, mentions))
        return [
            finding._replace(start=finding.start + reading.offset, end=finding.end + reading.offset)
            for finding in findings
        ]

    def _find_known_in(self, content: str, mentions: MentionMatcher | None) -> list[Finding]:
        hits = (
            self._find_in_short_text(content) if len(content) <= _MAX_CACHED_LENGTH else self._identifiers.find(content)
        )
        folded = fold(content)
        findings = [Finding(hit.start, hit.end, hit.type, CERTAIN) for hit in hits]
        findings += mentions.find(folded) if mentions else []
        if not findings:
            return []
        is_allowed = self._allow_list.spans_in(folded)
        for hit in hits:
            if is_allowed(hit.start, hit.end):
                self._listener.allow(hit.term)
        return [finding for finding in findings if not is_allowed(finding.start, finding.end)]

    def _rewrite_payloads(self, text: Text, reading: Reading) -> Iterator[tuple[Span, str]]:
        """Yield the place and the new content of each payload that changes."""
        for payload in reading.payloads:
            span = Span(payload.start + reading.offset, payload.end + reading.offset, _ENCODED)
            if payload.text:
                new_text = self.deidentify(text.with_text(payload.text, Kind.VALUE, text.label)).text
                if new_text != payload.text:
                    yield span, payload.encode(new_text)
            elif not (payload.is_picture and self._keep_pictures):
                self.withhold("pictures" if payload.is_picture else "undecodable values")
                yield span, WITHHELD

    def _replace(
        self, text: Text, reading: Reading, decisions: list[Decision], new_payloads: dict[Span, str]
    ) -> AnonymizedText:
        note = Document("", reading.note.text, text.source, text.metadata)
        origin = Origin(text.text if text.note_text is None else text.note_text, text.is_big5)
        anonymized = self._anonymizer.anonymize(note, hidden_spans(decisions), origin)
        replacements, actions = list(anonymized.replacements), list(anonymized.actions)
        for index, span in enumerate(anonymized.spans):
            if span in new_payloads:
                replacements[index] = new_payloads[span]
                continue
            is_shifted_date = span.type == "DATE" and actions[index] == "surrogate" and text.patient_id
            if text.kind in (Kind.KEY, Kind.SYNTAX) and actions[index] != "kept" and not is_shifted_date:
                replacements[index] = self._anonymizer.pseudonym(note.text[span.start : span.end])
                actions[index] = "pseudonym"
            self._listener.count_span(span.type, actions[index])
        anonymized = AnonymizedText(note.text, anonymized.spans, replacements, actions)
        if actions:
            self._allow_replacements(anonymized)

        if reading.offset or reading.decoded.starts is not None:
            decisions, anonymized = _to_original(reading, decisions, anonymized)
        self._listener.on_rewrite(text, decisions, anonymized)
        return anonymized

    def _allow_replacements(self, anonymized: AnonymizedText) -> None:
        """Tell verification of the identifiers that a replacement forms, alone or with its neighbours."""
        new_spans = anonymized.new_spans
        for hit in self._identifiers.find(anonymized.text):
            # Two characters count where they stand alone, which they may only do beside a replacement.
            margin = 1 if len(hit.term) == 2 else 0
            index = bisect_right(new_spans, hit.start - margin, key=lambda span: span.end)
            if index < len(new_spans) and new_spans[index].start < hit.end + margin:
                self._listener.allow(hit.term)


def _find_patient_id(text: Text, reading: Reading) -> Iterator[Finding]:
    """Find the patient's id in a note's id, such as E07 in E07-2. In running text, so short an id is left alone."""
    patient_id = text.patient_id or ""
    if len(patient_id) >= (_MIN_ID_LENGTH if patient_id.isdigit() else _MIN_ID_LENGTH - 1):
        for match in re.finditer(re.escape(patient_id), reading.note.text):
            if is_on_word_boundaries(reading.note.text, *match.span()):
                yield Finding(*match.span(), "ID", CERTAIN)


def _labelled_spans(text: Text, reading: Reading) -> list[Span]:
    """Return the PHI that the input labels, with offsets in `reading.note`."""
    spans = labelled_phi(text)
    if (starts := reading.decoded.starts) is not None:
        spans = [Span(bisect_left(starts, start), bisect_left(starts, end), phi_type) for start, end, phi_type in spans]
    return [
        Span(start + reading.offset, end + reading.offset, phi_type) for start, end, phi_type in spans if start < end
    ]


def _overrule(decisions: list[Decision], spans: Sequence[Span], voter: str) -> list[Decision]:
    """Hide `spans` with exactly their own boundaries, so that a label still covers its replacement afterwards."""
    if not spans:
        return decisions
    added = []
    for span in spans:
        first = bisect_right(decisions, span.start, key=lambda decision: decision.end)
        stop = bisect_left(decisions, span.end, key=lambda decision: decision.start)
        votes = {detector: vote for decision in decisions[first:stop] for detector, vote in decision.votes.items()}
        added.append(Decision(*span, CERTAIN, votes | {voter: CERTAIN}, True))
    return sorted([*added, *subtract_decisions(decisions, added)], key=lambda decision: decision.start)


def _to_original(
    reading: Reading, decisions: list[Decision], anonymized: AnonymizedText
) -> tuple[list[Decision], AnonymizedText]:
    """Move the decisions and the replacements from the decoded text to the text as the file has it."""
    decoded, offset = reading.decoded, reading.offset
    moved = []
    for decision in decisions:
        start, end = decoded.original_span(decision.start - offset, decision.end - offset)
        moved.append(decision._replace(start=start, end=end))
    replacements = [
        decoded.escape_like(replacement, span.start - offset, span.end - offset)
        for span, replacement in zip(anonymized.spans, anonymized.replacements, strict=True)
    ]
    return moved, AnonymizedText(decoded.original, hidden_spans(moved), replacements, anonymized.actions)
