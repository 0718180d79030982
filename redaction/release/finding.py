"""The first pass: learn from the fields of the input, and collect its texts for the detectors."""

import re
from collections.abc import Callable

from corpus.folding import HAS_HAN, fold
from redaction.anonymization.anonymizer import AnonymizedText
from redaction.detection.clues import (
    first_name_in,
    holds_no_phi,
)
from redaction.detection.detectors.gazetteer import is_ordinary_word
from redaction.detection.person_names import could_be_name
from redaction.detection.visible import VisibleText
from redaction.release.batches import Batch, BatchItem
from redaction.release.decoding.escapes import DecodedText
from redaction.release.detecting import identifier_spellings
from redaction.release.editing import Editor, Kind, Text
from redaction.release.grids import learn_from_lines
from redaction.release.markup import Markup
from redaction.release.pages import learn_from_tables
from redaction.release.reading import Reading, check_decoded, is_trivial, labelled_phi, text_hash
from redaction.release.store import FindingStore

BATCH_CHARACTERS = 30_000
# Counted for each text, so that a batch of empty notes fills up too.
TEXT_OVERHEAD = 10
_MAX_MENTION_LENGTH = 200
_TITLES = ("Mrs", "Miss", "Prof", "Doctor", "Nurse", "The", "And")


class FindingEditor(Editor):
    """Stores the PHI that fields and labels give away, and collects the texts into batches. It changes no text."""

    def __init__(self, store: FindingStore, on_batch: Callable[[Batch], None]) -> None:
        self._store = store
        self._on_batch = on_batch
        self._batch: list[BatchItem] = []
        self._batch_characters = 0

    def deidentify(self, text: Text) -> AnonymizedText:
        check_decoded(text)
        self._add(text, is_payload=False)
        return AnonymizedText(text.text)

    def _add(self, text: Text, is_payload: bool) -> None:
        if is_trivial(text):
            return
        if text.spans:
            self._learn_labels(text)
        learn_from_lines(text.text, text, self)
        reading = Reading.from_text(text)
        if "</t" in reading.decoded.text.lower():
            learn_from_tables(Markup(reading.decoded.text, is_html=True).root, text, self)
        for payload in reading.payloads:
            if payload.text:
                self._add(text.with_text(payload.text, Kind.VALUE, text.label), is_payload=True)
        if text.kind is not Kind.SYNTAX:
            hash_ = text_hash(text)
            self._batch.append(BatchItem(hash_, text, self._store.add_text(hash_), is_payload))
            self._batch_characters += len(text.text) + TEXT_OVERHEAD
            if self._batch_characters >= BATCH_CHARACTERS:
                self.flush()

    def learn(self, value: Text, phi_type: str) -> None:
        decoded = DecodedText.from_text(value.text).text
        mention = " ".join(fold(VisibleText.from_text(decoded).text).split())
        if len(mention) > _MAX_MENTION_LENGTH or holds_no_phi(mention, phi_type):
            return
        self._store.add_mentions((*value.scopes, *value.adds_to), {mention: phi_type}, is_given=True)
        self._store.identifiers.add(identifier_spellings(mention, phi_type))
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
            self._store.identifiers.add((" ".join(spelling), "PERSON") for spelling in (words, words[::-1]))

    def _learn_labels(self, text: Text) -> None:
        utf16 = text.text.encode("utf-16-le", "ignore")
        for start, end, phi_type in labelled_phi(text):
            # Tools in a browser count an emoji as two characters, so after one a label has two possible meanings.
            in_utf16_units = utf16[2 * start : 2 * end].decode("utf-16-le", "ignore")
            for mention in {text.text[start:end], in_utf16_units}:
                self.learn(text.with_text(mention), phi_type)

    def flush(self) -> None:
        """Hand on the texts that are waiting in the batch."""
        if self._batch:
            self._on_batch(Batch.from_items(self._batch))
        self._batch = []
        self._batch_characters = 0
