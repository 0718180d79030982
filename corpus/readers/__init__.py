"""The one entry point for reading notes: `open_inputs`, then `InputFile.documents`."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from corpus.document import BadRecord, Document
from corpus.readers.discovery import find_sources, only_readable
from corpus.readers.fields import Fields, canonical, describe, find_fields, listed, metadata_role, no_text_field
from corpus.readers.formats.docx import read_docx
from corpus.readers.formats.html_page import read_html
from corpus.readers.formats.json_records import read_json_records
from corpus.readers.formats.parquet import read_parquet
from corpus.readers.formats.plain_text import choose_unit, read_plain_text
from corpus.readers.formats.table import has_table_header, read_table
from corpus.readers.formats.xlsx import read_xlsx
from corpus.readers.formats.xml_records import read_xml
from corpus.readers.records import Record, Records
from corpus.readers.source import DAMAGE, Source
from corpus.settings import ReadSettings
from runkit.errors import UserError
from runkit.files import AnyPath
from runkit.progress import say_once

Reader = Callable[[Source, ReadSettings], Records]

_READERS: dict[str, Reader] = {
    ".txt": read_plain_text,
    ".csv": read_table,
    ".tsv": read_table,
    ".xlsx": read_xlsx,
    ".jsonl": read_json_records,
    ".ndjson": read_json_records,
    ".json": read_json_records,
    ".parquet": read_parquet,
    ".xml": read_xml,
    ".html": read_html,
    ".htm": read_html,
    ".docx": read_docx,
}
_WITHOUT_FIELDS = (read_plain_text, read_docx)
_RECORDS_CHECKED = 200
_SHORTEST_PROSE = 40
_FEW_FILES, _ONE_NOTE_FILE = 10, 1 << 16
# In a folder of a million small files, the rest are checked as they are read.
_SMALL_FILES_CHECKED, _SMALL_FILE = 200, 1 << 18


@dataclass(frozen=True)
class InputFile:
    source: Source
    reader: Reader
    settings: ReadSettings
    is_one_of_many: bool = False

    def documents(self) -> Iterator[Document | BadRecord]:
        fields_by_keys: dict[tuple[str, ...], Fields] = {}
        for record in self._records():
            if isinstance(record, BadRecord):
                yield record
                continue
            keys = tuple(record.values)
            if keys not in fields_by_keys:
                fields_by_keys[keys] = find_fields(keys, self.settings, record.source)
            if fields_by_keys[keys].text:
                yield fields_by_keys[keys].document(record.values, record.source)
            else:
                yield BadRecord(record.source, "the record has no text field. Add one, or name it with --text-field.")

    def documents_or_stop(self) -> Iterator[Document]:
        """For work that must leave no record out."""
        for document in self.documents():
            if isinstance(document, BadRecord):
                raise UserError(str(document))
            yield document

    def check(self, is_alone: bool = True) -> list[str]:
        """Look at the first records, so that a wrong field shows before any long work. Returns their field names."""
        head = list(islice(self._records(), _RECORDS_CHECKED))
        _check_choice([record for record in head if isinstance(record, Record)], self.settings, str(self.source))
        names = list(dict.fromkeys(name for record in head if isinstance(record, Record) for name in record.values))
        if not head and is_alone:
            raise UserError(f"{self.source} holds no notes. Export it again, or leave it out.")
        if head and not names and (is_alone or len(head) > 1):
            raise UserError(str(head[0]))
        if names and not any(find_fields([name], self.settings, str(self.source)).text for name in names):
            raise no_text_field(names, self.settings, str(self.source))
        return names

    def _records(self) -> Records:
        try:
            with naming_damage(self.source):
                yield from self.reader(self.source, self.settings)
        except UserError as error:
            # Among many, a small file that cannot be read is one bad record, not the end of the job.
            if not self.is_one_of_many or self.source.size > _ONE_NOTE_FILE:
                raise
            yield BadRecord(str(self.source), str(error).removeprefix(str(self.source)).lstrip(": "))


def open_inputs(
    inputs: Iterable[AnyPath | Source], settings: ReadSettings, expects_named_fields: bool = True
) -> list[InputFile]:
    """The files that paths, folders and globs name, each checked."""
    inputs = [inputs] if isinstance(inputs, str | Path) else inputs
    found = (
        source
        for given in inputs
        for source in ([given] if isinstance(given, Source) else find_sources(Path(given), _READERS))
    )
    sources = list({(source.path.resolve(), source.member): source for source in found}.values())
    if not sources:
        raise UserError("No input was given. Name at least one file or folder of notes.")
    has_many_texts = sum(source.suffix == ".txt" for source in sources) > 1
    by_unit = {unit: settings.model_copy(update={"text_unit": unit}) for unit in ("file", "block", "line")}
    files, units = [], Counter[str]()
    for source in sources:
        reader, own_settings = _READERS[source.suffix], settings
        if source.suffix == ".txt":
            with naming_damage(source):
                unit = choose_unit(source, settings, has_many_texts)
                is_unsure = settings.text_unit == "auto" and (unit != "file" or settings.keeps_small_files_whole)
                if (is_unsure or settings.text_field) and has_table_header(source, settings):
                    reader = read_table
                else:
                    own_settings = by_unit[unit]
                    units[unit] += 1
        files.append(InputFile(source, reader, own_settings, is_one_of_many=len(sources) > _FEW_FILES))
    _check_fields(files, settings.named_fields() if expects_named_fields else [])
    for unit, count in units.items() if settings.text_unit == "auto" else ():
        say_once(f"reading {count} text file(s) as a note per {unit}; --text-unit changes that")
    return files


def readable_sources(sources: Iterable[Source]) -> list[Source]:
    return only_readable(list(sources), _READERS)


def _check_fields(files: list[InputFile], named: list[str]) -> None:
    """Files may differ in their fields, but a name that none of them has is a mistake."""
    names_by_file, seen = {}, Counter[Reader]()
    for file in files:
        seen[file.reader] += 1
        if seen[file.reader] <= _SMALL_FILES_CHECKED or file.source.size > _SMALL_FILE:
            names = file.check(is_alone=len(files) == 1)
            if names and file.reader not in _WITHOUT_FIELDS:
                names_by_file[file.source] = names
    present = {canonical(name) for names in names_by_file.values() for name in names}
    for name in named:
        if not seen.keys() - _WITHOUT_FIELDS:
            raise UserError(f"No input has fields, so none has '{name}'. Leave it out, or save the table as .csv.")
        if names_by_file and canonical(name) not in present:
            source, names = next(iter(names_by_file.items()))
            others = ", nor has any other input" if len(names_by_file) > 1 else ""
            raise UserError(f"{source} has no field '{name}'{others}. {describe(names)} Check the spelling.")


def _check_choice(records: list[Record], settings: ReadSettings, place: str) -> None:
    """A field is taken for its usual name only if no other looks more like the note."""
    if not records or set(map(canonical, settings.text_field)) & set(map(canonical, records[0].values)):
        return
    chosen = find_fields(records[0].values, settings, place).text
    if not chosen or canonical(chosen[0]) == "text":
        return
    sizes = Counter[str]()
    for record in records:
        sizes.update({name: len(value) for name, value in record.values.items() if isinstance(value, str)})
    least = max(sizes[chosen[0]] // 2, _SHORTEST_PROSE * len(records))
    if rivals := [
        name for name, size in sizes.items() if size > least and name != chosen[0] and not metadata_role(name)
    ]:
        raise UserError(
            f"{place} has several fields that may hold the note: {listed([*chosen, *rivals])}. Use --text-field."
        )


@contextmanager
def naming_damage(source: Source) -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        raise UserError(
            f"{source} is damaged, cut short, or not what its name says. Copy or export it again."
        ) from error
