"""The one entry point for reading notes: `open_inputs`, then `InputFile.documents`."""

import glob
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from corpus.document import BadRecord, Document
from corpus.readers.fields import Fields, canonical, describe, find_fields, no_text_field
from corpus.readers.json_lines import read_json_records
from corpus.readers.plain_text import choose_unit, read_plain_text
from corpus.readers.records import Record, Records
from corpus.readers.table import read_table
from corpus.settings import ReadSettings
from runkit.errors import UserError
from runkit.files import AnyPath, require_file
from runkit.manifest import MANIFEST
from runkit.progress import say, warn

Reader = Callable[[Path, ReadSettings], Records]

_READERS: dict[str, Reader] = {
    ".txt": read_plain_text,
    ".csv": read_table,
    ".tsv": read_table,
    ".jsonl": read_json_records,
    ".ndjson": read_json_records,
    ".json": read_json_records,
}
_RECORDS_CHECKED = 200


@dataclass(frozen=True)
class InputFile:
    path: Path
    reader: Reader
    settings: ReadSettings

    def documents(self) -> Iterator[Document | BadRecord]:
        fields_by_keys: dict[tuple[str, ...], Fields] = {}
        for record in self.reader(self.path, self.settings):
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

    def check(self) -> list[str]:
        """Look at the first records, so that a wrong field shows before any long work. Returns their field names."""
        head = list(islice(self.reader(self.path, self.settings), _RECORDS_CHECKED))
        names = list(dict.fromkeys(name for record in head if isinstance(record, Record) for name in record.values))
        if not head:
            raise UserError(f"{self.path} holds no notes. Export it again, or leave it out.")
        if not names:
            raise UserError(str(head[0]))
        if not any(find_fields([name], self.settings, str(self.path)).text for name in names):
            raise no_text_field(names, self.settings, str(self.path))
        return names


def open_inputs(inputs: Iterable[AnyPath], settings: ReadSettings) -> list[InputFile]:
    """The files that paths, folders and globs name, each checked."""
    inputs = [inputs] if isinstance(inputs, str | Path) else inputs
    paths = list({path.resolve(): path for given in inputs for path in _expand(Path(given))}.values())
    if not paths:
        raise UserError("No input was given. Name at least one file or folder of notes.")
    has_many_texts = sum(_READERS[path.suffix.lower()] is read_plain_text for path in paths) > 1
    files, units = [], Counter[str]()
    for path in paths:
        reader, own_settings = _READERS[path.suffix.lower()], settings
        if reader is read_plain_text:
            own_settings = settings.model_copy(update={"text_unit": choose_unit(path, settings, has_many_texts)})
            units[own_settings.text_unit] += 1
        files.append(InputFile(path, reader, own_settings))
    _check_named_fields(files, settings)
    for unit, count in units.items() if settings.text_unit == "auto" else ():
        say(f"reading {count} text file(s) as a note per {unit}; --text-unit changes that")
    return files


def _check_named_fields(files: list[InputFile], settings: ReadSettings) -> None:
    """Files may differ in their fields, but a name that none of them has is a mistake."""
    checked = {file.path: (file.check(), file.reader) for file in files}
    names_by_file = {path: names for path, (names, reader) in checked.items() if reader is not read_plain_text}
    present = {canonical(name) for names in names_by_file.values() for name in names}
    for name in filter(None, (*settings.text_field, settings.id_field, settings.patient_field)):
        if names_by_file and canonical(name) not in present:
            path, names = next(iter(names_by_file.items()))
            others = ", nor has any other input" if len(names_by_file) > 1 else ""
            raise UserError(f"{path} has no field '{name}'{others}. {describe(names)} Check the spelling.")


def _expand(given: Path) -> list[Path]:
    if not given.exists() and any(mark in str(given) for mark in "*?["):
        matches = sorted(glob.glob(str(given), recursive=True))  # noqa: PTH207 - Path.glob takes no absolute pattern
        return _readable([path for match in matches for path in _walk(Path(match))], given)
    if given.is_dir():
        return _readable(list(_walk(given)), given)
    if require_file(given).suffix.lower() not in _READERS:
        raise UserError(f"{given} is of a kind that bingli does not read. It reads {', '.join(_READERS)}.")
    return [given]


def _walk(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    for child in sorted(path.iterdir()):
        # An output folder inside the input folder must not be read back as notes.
        is_output = (child / MANIFEST).exists() or any(child.glob(".bingli-*"))
        if not child.name.startswith((".", "~$")) and not is_output:
            yield from _walk(child)


def _readable(paths: list[Path], given: Path) -> list[Path]:
    readable = [path for path in paths if path.suffix.lower() in _READERS and path.stat().st_size]
    if not readable:
        raise UserError(f"{given} holds no file with notes. bingli reads {', '.join(_READERS)}.")
    if skipped := sorted(set(paths) - set(readable)):
        warn(f"skipping {len(skipped)} empty or unknown file(s) in {given}, such as {skipped[0].name}")
    return readable
