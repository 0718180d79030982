"""One input file: its records, turned into documents."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from corpus.document import NEEDS_OCR, BadRecord, Document
from corpus.readers.field_names import canonical_name, metadata_role
from corpus.readers.fields import FieldRoles, ambiguous_text_field_error, find_fields, missing_text_field_error
from corpus.readers.file_formats import FileFormat
from corpus.readers.records import Record, Records
from corpus.readers.source import Source, translate_archive_errors
from corpus.settings import ReadSettings
from runkit.errors import UserError
from runkit.progress import warn_once

_RECORDS_CHECKED = 200
# A field whose values are longer than this, on average, may hold notes.
_MIN_PROSE_CHARS = 40
# A file up to this size probably holds a single note.
_SINGLE_NOTE_BYTES = 1 << 16


@dataclass(frozen=True)
class InputFile:
    """A file of notes, with the format and the settings to read it with. `open_inputs` creates these."""

    source: Source
    format: FileFormat
    settings: ReadSettings
    # Among many files, a small one that cannot be read is one bad record, not the end of the job.
    is_one_of_many: bool = False

    def documents(self) -> Iterator[Document | BadRecord]:
        """Yield a `Document` for each record, or a `BadRecord` where one cannot be read."""
        roles_by_names: dict[tuple[str, ...], FieldRoles] = {}
        for record in self._read_records():
            if isinstance(record, BadRecord):
                yield record
                continue
            names = tuple(record.values)
            if names not in roles_by_names:
                roles_by_names[names] = find_fields(names, self.settings, record.location)
            roles = roles_by_names[names]
            if roles.text:
                yield roles.document(record.values, record.location)
            else:
                yield BadRecord(record.location, "the record has no text field. Add one, or name it with --text-field.")

    def documents_or_stop(self) -> Iterator[Document]:
        """Yield the documents, and raise at the first broken record. For work that must leave no note out unnoticed."""
        for document in self.documents():
            if isinstance(document, Document):
                yield document
            elif document.is_fault:
                raise UserError(str(document))
            elif document.reason == NEEDS_OCR:
                warn_once(str(document))

    def check_first_records(self, is_only_input: bool) -> list[str]:
        """Check the first records, so that a wrong field is reported before any long work. Return their field names."""
        location = str(self.source)
        records = (record for record in self._read_records() if isinstance(record, Record) or record.is_fault)
        first_records = list(islice(records, _RECORDS_CHECKED))
        good_records = [record for record in first_records if isinstance(record, Record)]
        _check_text_field_is_clear(good_records, self.settings, location)

        field_names = list(dict.fromkeys(name for record in good_records for name in record.values))
        if not first_records and is_only_input:
            skipped = next(self._read_records(), "Export it again, or leave it out.")
            raise UserError(f"{location} holds no notes. {skipped}")
        nothing_is_readable = bool(first_records) and not field_names
        if nothing_is_readable and (is_only_input or len(first_records) > 1):
            raise UserError(str(first_records[0]))
        if field_names and not any(find_fields([name], self.settings, location).text for name in field_names):
            raise missing_text_field_error(field_names, self.settings, location)
        return field_names

    def _read_records(self) -> Records:
        try:
            with translate_archive_errors(self.source):
                yield from self.format.read(self.source, self.settings)
        except UserError as error:
            if not self.is_one_of_many or self.source.size > _SINGLE_NOTE_BYTES:
                raise
            cause = str(error).removeprefix(str(self.source)).lstrip(": ")
            yield BadRecord(str(self.source), cause)


def _check_text_field_is_clear(records: list[Record], settings: ReadSettings, location: str) -> None:
    """Raise if the text field was chosen only for its usual name, and another field also holds long text."""
    if not records:
        return
    field_names = records[0].values.keys()
    is_named_by_user = set(map(canonical_name, settings.text_field)) & set(map(canonical_name, field_names))
    if is_named_by_user:
        return
    text_fields = find_fields(field_names, settings, location).text
    if not text_fields or canonical_name(text_fields[0]) == "text":
        return

    chosen = text_fields[0]
    char_counts = Counter[str]()
    for record in records:
        char_counts.update({name: len(value) for name, value in record.values.items() if isinstance(value, str)})
    threshold = max(char_counts[chosen] // 2, _MIN_PROSE_CHARS * len(records))
    long_fields = [name for name, count in char_counts.items() if count > threshold]
    other_candidates = [name for name in long_fields if name != chosen and not metadata_role(name)]
    if other_candidates:
        raise ambiguous_text_field_error([chosen, *other_candidates], location)
