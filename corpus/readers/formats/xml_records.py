"""Read XML exports of any layout.

An element is a note when it directly holds a text field, or clinical sections such as <主诉> (chief complaint). A note
inherits the metadata that it lacks from the elements around it, where they give just one value.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from corpus.cleaning.markup import BLOCK_TAGS, to_superscript
from corpus.document import BadRecord
from corpus.readers.encoding import open_text
from corpus.readers.field_names import (
    FIELD_NAME_ATTRIBUTES,
    GENERIC_TAGS,
    canonical_name,
    is_clinical_section,
    metadata_role,
    phi_field_type,
)
from corpus.readers.fields import missing_text_field_error, text_field_names
from corpus.readers.formats.cda import read_cda
from corpus.readers.formats.editor_xml import EDITOR_ROOT, editor_text
from corpus.readers.formats.xml_events import BrokenXml, End, Event, Start, build_tree, xml_events
from corpus.readers.records import Record, Records
from corpus.readers.source import MAX_RECORD_CHARS, Source
from corpus.settings import ReadSettings
from runkit.errors import UserError
from runkit.progress import warn_once

# HTML tags that format the text of a field, and are not fields themselves.
FORMATTING_TAGS = BLOCK_TAGS | {"b", "i", "u", "em", "strong", "span", "font", "sup", "sub"}
_FORMATTING_AND_TABLE_TAGS = FORMATTING_TAGS | {"td", "th", "tbody"}
# At most this many notes wait for metadata that follows them in the file.
_MAX_PENDING_NOTES = 1000
# Text outside every note gets a warning if it is longer than this.
_MAX_IGNORED_CHARS = 40
_MAX_NAMES_IN_MESSAGE = 30


def read_xml(source: Source, settings: ReadSettings) -> Records:
    extractor = _NoteExtractor(source, settings)
    with open_text(source, settings.encoding) as stream:
        try:
            yield from extractor.extract(xml_events(stream))
        except BrokenXml as error:
            bad_record = BadRecord(f"{source}:{error.line}", error.cause)
            # Nothing after the error can be read. In a file of many notes, that loses more than one record.
            if extractor.num_notes > 1 or source.size > 1 << 20:
                raise UserError(str(bad_record)) from error
            yield bad_record
            return
    if not extractor.num_notes and extractor.field_names:
        raise missing_text_field_error(extractor.field_names, settings, str(source))


@dataclass
class _Element:
    """An XML element, with what has been read inside it so far."""

    name: str
    line: int
    attributes: dict[str, str]

    text_parts: list[str] = field(default_factory=list)
    text_length: int = 0
    # Whether there is text outside its child elements.
    has_direct_text: bool = False
    # The children that hold no notes.
    fields: list["_Element"] = field(default_factory=list)

    # For each role, the field name and value found at or under this element; None where two values conflict.
    metadata: dict[str, tuple[str, str] | None] = field(default_factory=dict)
    # For each role, the name of the child that its value came from.
    metadata_origins: dict[str, str] = field(default_factory=dict)

    holds_notes: bool = False
    # The names of the children that are notes or hold notes.
    note_tags: set[str] = field(default_factory=set)
    # The notes at or under this element that have not been yielded yet.
    pending_notes: list[Record] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.text_parts).strip()

    @property
    def is_single_value(self) -> bool:
        """Whether the element is one piece of text, and not a group of fields."""
        has_only_formatting = all(child.name.lower() in _FORMATTING_AND_TABLE_TAGS for child in self.fields)
        return not self.holds_notes and (self.has_direct_text or has_only_formatting)

    def append_text(self, text: str) -> None:
        self.text_length += len(text)
        if self.text_length > 2 * MAX_RECORD_CHARS:
            raise BrokenXml(self.line, f"an element has more than {MAX_RECORD_CHARS:,} characters. Split it.")
        self.text_parts.append(text)

    def add_metadata(self, name: str, value: str) -> None:
        """Remember a field for the notes inside this element, if it is metadata that notes inherit."""
        role = metadata_role(name)
        if role is None or role == "id" or not value:
            return
        conflicts = role in self.metadata and self.metadata[role] != (name, value)
        self.metadata[role] = None if conflicts else (name, value)

    def fill_missing_metadata(self, note: Record) -> None:
        """Give `note` this element's value for each role that it lacks."""
        skipped_roles = {metadata_role(name) for name in note.values}
        # The metadata of a record without text does not apply to the records beside it.
        skipped_roles |= {role for role, origin in self.metadata_origins.items() if origin in self.note_tags}
        for role, name_and_value in self.metadata.items():
            if name_and_value and role not in skipped_roles:
                name, value = name_and_value
                note.values[name] = value


class _NoteExtractor:
    """Turns the events of one XML file into records. An element is judged when it ends."""

    def __init__(self, source: Source, settings: ReadSettings) -> None:
        self._file_name = str(source)
        self._text_names = text_field_names(settings)
        self._user_text_names = {canonical_name(name) for name in settings.text_field}
        # The open elements, from a stand-in for the whole file to the innermost one.
        self._stack = [_Element("", 1, {})]
        self.num_notes = 0
        # The first field names of the file, in order, for the message when no note is found.
        self.field_names: dict[str, None] = {}

    def extract(self, events: Iterator[Event]) -> Records:
        for event in events:
            if isinstance(event, Start) and event.tag == "ClinicalDocument":
                yield from read_cda(event, events, self._next_location(event.line))
            elif isinstance(event, Start) and event.tag == EDITOR_ROOT:
                self._add_editor_document(event, events)
            elif isinstance(event, Start):
                self._start_element(event)
            elif isinstance(event, End):
                self._end_element()
                if len(self._stack[-1].pending_notes) > _MAX_PENDING_NOTES:
                    yield from self._flush_notes()
            else:
                self._add_text(event)
        self._add_note_if_any(self._stack[0])
        yield from self._flush_notes()

    def _add_editor_document(self, start: Start, events: Iterator[Event]) -> None:
        """Read an editor's document as the text of the field around it, or else as a text field of its own."""
        document = build_tree(start, events)
        if document is None:
            raise BrokenXml(start.line, f"a document has more than {MAX_RECORD_CHARS:,} characters. Split it.")
        field_name = self._stack[-1].name
        is_in_field = self._is_text_field(field_name) or is_clinical_section(field_name)
        if not is_in_field:
            self._start_element(Start("text", {}, start.line))
        self._add_text(editor_text(document))
        if not is_in_field:
            self._end_element()

    def _start_element(self, event: Start) -> None:
        name, attributes = event.tag, event.attributes
        if name.lower() in GENERIC_TAGS:
            name_keys = [key for key in attributes if key.lower() in FIELD_NAME_ATTRIBUTES]
            if name_keys:
                name = attributes.pop(name_keys[0])
        element = _Element(name, event.line, attributes)
        for key, value in attributes.items():
            element.add_metadata(key, value)
        self._stack.append(element)

    def _add_text(self, text: str) -> None:
        element = self._stack[-1]
        if not text.isspace():
            element.has_direct_text = True
        elif element.holds_notes:
            return
        element.append_text(text)

    def _end_element(self) -> None:
        element = self._stack.pop()
        parent = self._stack[-1]
        is_single_value = element.is_single_value
        if not is_single_value or any(map(self._is_text_field, element.attributes)):
            self._add_note_if_any(element)

        if element.holds_notes:
            for note in element.pending_notes:
                element.fill_missing_metadata(note)
            parent.pending_notes += element.pending_notes
            parent.holds_notes = True
            parent.note_tags.add(element.name)
            return

        # The element holds no note, so it becomes a field of its parent.
        if len(self.field_names) < _MAX_NAMES_IN_MESSAGE:
            self.field_names |= dict.fromkeys(element.attributes)
            if is_single_value:
                self.field_names[element.name] = None
        for name, value in filter(None, element.metadata.values()):
            parent.add_metadata(name, value)
        parent.metadata_origins |= dict.fromkeys(element.metadata, element.name)
        if is_single_value:
            parent.add_metadata(element.name, element.text)
        else:
            element.text_parts = [self._join_fields(element.fields)]
        self._add_field(element, parent)

    def _add_field(self, child: _Element, parent: _Element) -> None:
        if self._is_text_field(child.name):
            # <note>…</note><note>…</note>: a text field that repeats is a note each time.
            earlier = [sibling for sibling in parent.fields if sibling.name == child.name]
            if earlier or child.name in parent.note_tags:
                parent.fields = [sibling for sibling in parent.fields if sibling.name != child.name]
                parent.note_tags.add(child.name)
                for element in (*earlier, child):
                    self._add_note(parent, element.line, element.attributes | {element.name: element.text})
                return
        parent.fields.append(child)
        if not parent.holds_notes:
            parent.append_text(_formatted_text(child))

    def _add_note_if_any(self, element: _Element) -> None:
        """Make a note of `element` if it has a text field or clinical sections."""
        values = dict(element.attributes)
        for child in element.fields:
            if self._is_text_field(child.name):
                values = child.attributes | values
            values.setdefault(child.name, child.text)
        has_text_field = any(map(self._is_text_field, values))
        has_user_text_field = any(canonical_name(name) in self._user_text_names for name in values)
        has_sections = any(is_clinical_section(child.name) for child in element.fields)

        if has_sections and not has_user_text_field:
            values = {name: value for name, value in values.items() if not self._is_text_field(name)}
            values["text"] = self._join_fields(element.fields)
        if has_sections or has_text_field:
            self._add_note(element, element.line, values)
        elif element.holds_notes and not self._user_text_names:
            self._warn_about_unread_fields(element)

    def _warn_about_unread_fields(self, element: _Element) -> None:
        for child in element.fields:
            if len(child.text) > _MAX_IGNORED_CHARS and _is_clinical(child) and child.name not in element.note_tags:
                warn_once(f"XML elements <{child.name}> lie outside every note and are not read; see --text-field")

    def _join_fields(self, fields: list[_Element]) -> str:
        """Join the clinical fields into one text, with a "name：value" line for each but the text field."""
        lines = []
        for child in filter(_is_clinical, fields):
            lines.append(child.text if self._is_text_field(child.name) else f"{child.name}：{child.text}")
        return "\n".join(lines)

    def _is_text_field(self, name: str) -> bool:
        return canonical_name(name) in self._text_names

    def _add_note(self, holder: _Element, line: int, values: dict[str, str]) -> None:
        holder.pending_notes.append(Record(self._next_location(line), values))
        holder.holds_notes = True

    def _next_location(self, line: int) -> str:
        """Count one more note, and return its location."""
        self.num_notes += 1
        return f"{self._file_name}:{line}#{self.num_notes}"

    def _flush_notes(self) -> Records:
        """Yield all pending notes, with the metadata that is known so far. The nearest element's value wins."""
        for depth, holder in enumerate(self._stack):
            for note in holder.pending_notes:
                for ancestor in reversed(self._stack[: depth + 1]):
                    ancestor.fill_missing_metadata(note)
                yield note
            holder.pending_notes = []


def _is_clinical(element: _Element) -> bool:
    """Return whether a field belongs in a note's text: it is not empty, not metadata and not PHI."""
    return bool(element.text) and not metadata_role(element.name) and not phi_field_type(element.name)


def _formatted_text(element: _Element) -> str:
    """Return an element's text as it appears inside its parent's text."""
    tag, text = element.name.lower(), "".join(element.text_parts)
    if tag == "sup":
        return to_superscript(text)
    return f"\n{text}\n" if tag in BLOCK_TAGS else text
