"""The interface between the code that walks through a file and the code that hides PHI.

A rewriter knows where its format keeps text. It hands each text to an `Editor`, and writes what comes back.
"""

from dataclasses import dataclass
from enum import Enum
from typing import Self

from corpus.document import Document
from redaction.anonymization.anonymizer import AnonymizedText
from redaction.detection.clues import labelled_type

# Written in place of content that cannot be read, such as an embedded file.
WITHHELD = "[WITHHELD]"


class Kind(Enum):
    """What a text is, which decides how much evidence it takes to change it."""

    # Free text. Its spans go to the audit log.
    NOTE = "note"
    # Any other cell, attribute or title.
    VALUE = "value"
    # A JSON key, a note's id or a file name. PHI in it becomes a pseudonym, so that two of them stay different.
    KEY = "key"
    # A department, a code or a measurement. Only a confident rule can change it, and no model.
    CODE = "code"
    # A style, a namespace or the like. It is searched only for known identifiers, and for phone and ID numbers.
    SYNTAX = "syntax"


@dataclass(slots=True)
class Text(Document):
    """A text to edit, with what is known about its place. Without text, it describes a record or a file."""

    kind: Kind = Kind.NOTE
    # The name of its field. Detectors read it before the text, as they would read a label in a note.
    label: str = ""
    # Texts that share a scope, such as "patient 17", share what is found: a name in one is hidden in all.
    scopes: tuple[str, ...] = ()
    # Further scopes that this text only adds to, and that it only reads from.
    adds_to: tuple[str, ...] = ()
    reads_from: tuple[str, ...] = ()
    # The note whose surrogates and date offset this text shares, if there is no patient id.
    note_text: str | None = None
    is_big5: bool = False

    def with_text(self, text: str, kind: Kind = Kind.NOTE, label: str = "") -> Self:
        """Return another text of the same record."""
        place = (self.scopes, self.adds_to, self.reads_from, self.note_text, self.is_big5)
        return type(self)(self.id, text, self.source, self.metadata, (), self.record, kind, label, *place)


class Editor:
    """Receives the texts of a file, and returns what to write in their place. This base class changes nothing."""

    def deidentify(self, text: Text) -> AnonymizedText:
        """Edit a text that may contain PHI anywhere."""
        return AnonymizedText(text.text)

    def replace_value(self, value: Text, phi_type: str) -> str:
        """Edit a field whose whole text is PHI of a known type."""
        return value.text

    def pseudonym(self, identifier: str) -> str:
        """Edit an ID that other records may refer to."""
        return identifier

    def learn(self, value: Text, phi_type: str) -> None:
        """Take note that `value` is PHI, so that it is hidden wherever else it occurs in its scopes."""

    def learn_if_phi(self, label: str, value: Text) -> None:
        """Call `learn` if `label` names a PHI type, and `value` fits that type."""
        if phi_type := labelled_type(label, value.text):
            self.learn(value, phi_type)

    def keep(self, value: str) -> None:
        """Take note that the user has asked for `value` to be copied unchanged."""

    def withhold(self, what: str) -> None:
        """Take note that something is left out of the output. `what` is a fixed word, such as "pictures"."""

    def count_field(self, name: str, outcome: str) -> None:
        """Take note that one value of a field was "hidden", "rewritten", "unchanged" or "kept"."""
