"""Read notes from files of any supported format.

`open_inputs` finds and checks the files, and `InputFile.documents` yields the notes of one file.
"""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from corpus.readers.discovery import find_readable_sources, readable_sources
from corpus.readers.field_names import canonical_name
from corpus.readers.fields import describe_fields
from corpus.readers.file_formats import DELIMITED, HL7, PDF, PLAIN_TEXT, RTF, FileFormat, format_of
from corpus.readers.formats.delimited import has_table_header
from corpus.readers.formats.plain_text import choose_text_unit
from corpus.readers.formats.rtf import is_rtf
from corpus.readers.hl7_syntax import starts_with_hl7
from corpus.readers.input_file import InputFile
from corpus.readers.source import Source, translate_archive_errors
from corpus.settings import ReadSettings
from runkit.errors import UserError
from runkit.files import AnyPath
from runkit.progress import say_once

__all__ = ["InputFile", "assign_formats", "open_inputs", "readable_sources", "translate_archive_errors"]

# With more files than this, one small unreadable file does not stop the job.
_MANY_FILES = 10
# A folder may hold a million small files. Only the first of each format are checked early; the rest as they are read.
_SMALL_FILES_CHECKED = 200
_SMALL_FILE_BYTES = 1 << 18


def open_inputs(
    inputs: Iterable[AnyPath | Source], settings: ReadSettings, expects_named_fields: bool = True
) -> list[InputFile]:
    """Find the files that `inputs` name (paths, folders or globs), and check the first records of each.

    With `expects_named_fields`, a field that `settings` names must exist in at least one of the files.
    """
    sources = _unique_sources([inputs] if isinstance(inputs, str | Path) else inputs)
    if not sources:
        raise UserError("No input was given. Name at least one file or folder of notes.")

    files = assign_formats(sources, settings)
    _check_files(files, settings.named_fields() if expects_named_fields else [])
    return files


def assign_formats(sources: list[Source], settings: ReadSettings) -> list[InputFile]:
    """Choose the format of each readable file, and what counts as one note in each text file."""
    is_one_of_many = len(sources) > _MANY_FILES
    has_several_text_files = sum(source.suffix in PLAIN_TEXT.suffixes for source in sources) > 1
    settings_by_unit = {unit: settings.model_copy(update={"text_unit": unit}) for unit in ("file", "block", "line")}
    files = []
    for source in sources:
        file_format, file_settings = format_of(source), settings
        # Redaction rewrites a text file as it stands, whatever it holds.
        if file_format == PLAIN_TEXT and settings.text_unit == "auto" and not settings.keeps_small_files_whole:
            file_format = _format_by_content(source)
        if file_format == PLAIN_TEXT:
            with translate_archive_errors(source):
                unit = choose_text_unit(source, settings, has_several_text_files)
                if _is_table_saved_as_text(source, settings, unit):
                    file_format = DELIMITED
                else:
                    file_settings = settings_by_unit[unit]
        files.append(InputFile(source, file_format, file_settings, is_one_of_many))
    if settings.text_unit == "auto":
        _report_text_units(files)
    return files


def _unique_sources(inputs: Iterable[AnyPath | Source]) -> list[Source]:
    """Expand folders, globs and archives. A file that is named twice is listed once."""
    sources = {}
    for item in inputs:
        for source in [item] if isinstance(item, Source) else find_readable_sources(Path(item)):
            sources[source.path.resolve(), source.member, source.repeat] = source
    return list(sources.values())


def _format_by_content(source: Source) -> FileFormat:
    """Return the format of a .txt file, which may be RTF or HL7 v2 under that name."""
    with translate_archive_errors(source), source.open() as stream:
        # Both begin in ASCII, so this reads them in any encoding.
        beginning = stream.read(64).replace(b"\0", b"").decode("ascii", "ignore")
    if is_rtf(beginning):
        return RTF
    return HL7 if starts_with_hl7(beginning) else PLAIN_TEXT


def _is_table_saved_as_text(source: Source, settings: ReadSettings, unit: str) -> bool:
    unit_is_a_guess = settings.text_unit == "auto" and (unit != "file" or settings.keeps_small_files_whole)
    may_be_table = unit_is_a_guess or bool(settings.text_field)
    return may_be_table and has_table_header(source, settings)


def _report_text_units(files: list[InputFile]) -> None:
    file_counts = Counter(file.settings.text_unit for file in files if file.format == PLAIN_TEXT)
    for unit, count in file_counts.items():
        say_once(f"reading {count} text file(s) as a note per {unit}; --text-unit changes that")


def _is_large_export(file: InputFile) -> bool:
    """Return whether a file may hold many notes. A large PDF or RTF file is still one, and checking it reads it all."""
    return file.source.size > _SMALL_FILE_BYTES and file.format not in (PDF, RTF)


def _check_files(files: list[InputFile], required_fields: list[str]) -> None:
    """Check the first records of the files, and that each required field is in at least one of them."""
    field_names_by_source = {}
    files_seen = Counter[FileFormat]()
    for file in files:
        files_seen[file.format] += 1
        if files_seen[file.format] <= _SMALL_FILES_CHECKED or _is_large_export(file):
            field_names = file.check_first_records(is_only_input=len(files) == 1)
            if field_names and file.format.has_fields:
                field_names_by_source[file.source] = field_names

    if required_fields and not any(file_format.has_fields for file_format in files_seen):
        raise UserError(
            f"No input has fields, so none has '{required_fields[0]}'. Remove that flag, or save the table as .csv."
        )
    present = {canonical_name(name) for field_names in field_names_by_source.values() for name in field_names}
    missing = [name for name in required_fields if canonical_name(name) not in present]
    if missing and field_names_by_source:
        source, field_names = next(iter(field_names_by_source.items()))
        others = ", nor has any other input" if len(field_names_by_source) > 1 else ""
        raise UserError(
            f"{source} has no field '{missing[0]}'{others}. {describe_fields(field_names)} Check the spelling."
        )
