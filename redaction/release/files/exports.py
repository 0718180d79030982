"""Plan a redaction: choose the rewriter for each input file, and the path of its output."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple, Self, cast

from corpus.annotations.files import LabelledFile, find_labelled, is_description
from corpus.annotations.i2b2 import is_i2b2
from corpus.readers import assign_formats, file_formats, translate_archive_errors
from corpus.readers.discovery import all_sources
from corpus.readers.field_names import canonical_name
from corpus.readers.source import Source
from redaction.release.editing import Editor
from redaction.release.files.context import RewriteContext
from redaction.release.files.delimited import rewrite_delimited
from redaction.release.files.docx import rewrite_docx
from redaction.release.files.html_files import rewrite_html
from redaction.release.files.json_files import rewrite_json
from redaction.release.files.labelled import REWRITTEN_FORMATS, rewrite_labelled
from redaction.release.files.names import Parts, Renamer, file_scopes, path_parts, released_name, released_parts
from redaction.release.files.outputs import OutputFiles
from redaction.release.files.parquet import rewrite_parquet
from redaction.release.files.pdf import rewrite_pdf, why_withheld
from redaction.release.files.plain_text import rewrite_plain_text
from redaction.release.files.xlsx import rewrite_xlsx
from redaction.release.files.xml_files import rewrite_xml
from redaction.settings import RedactSettings
from runkit.errors import UserError
from runkit.progress import warn

Rewriter = Callable[[RewriteContext, IO[bytes]], None]

# A file whose format is not here, such as a plug-in's, is withheld: it does not appear in the output.
REWRITERS: dict[file_formats.FileFormat, Rewriter] = {
    file_formats.PLAIN_TEXT: rewrite_plain_text,
    file_formats.DELIMITED: rewrite_delimited,
    file_formats.XLSX: rewrite_xlsx,
    file_formats.JSON: rewrite_json,
    file_formats.PARQUET: rewrite_parquet,
    file_formats.XML: rewrite_xml,
    file_formats.HTML: rewrite_html,
    file_formats.DOCX: rewrite_docx,
}
_REWRITTEN_SUFFIXES = frozenset(suffix for file_format in REWRITERS for suffix in file_format.suffixes)
_MAX_WITHHELD_NAMED = 10


class FileToRewrite(NamedTuple):
    """An input file, with the function that rewrites its format."""

    source: Source
    rewriter: Rewriter
    settings: RedactSettings


class Written(NamedTuple):
    """What one pass over the files has done."""

    num_files: int
    num_renamed: int
    # The canonical names of the fields that the input has, as far as a flag names them.
    named_fields: set[str]


@dataclass(frozen=True)
class Exports:
    """The input files of one `redact` run."""

    files: list[FileToRewrite]
    # BRAT, i2b2 and CoNLL files. Labelled JSON is among `files`.
    labelled_files: list[LabelledFile]
    withheld: list[Source]
    settings: RedactSettings
    # Each file's path below this folder is also its path below --out, unless it holds PHI.
    input_root: Path
    # Whether --out is a file, and not a folder.
    is_one_file: bool

    @classmethod
    def from_settings(cls, inputs: Sequence[Path], settings: RedactSettings) -> Self:
        """Find the files that `inputs` name, and report those that are withheld."""
        files, labelled_files, other_sources = _split_off_labelled(inputs, settings)
        labelled_files, withheld_labels = _withhold_other_label_formats(labelled_files)
        if withheld_labels and all(map(is_description, other_sources)) and not files and not labelled_files:
            other_sources = []  # A TypeSystem.xml alone is no release.
        known = [source for source in other_sources if source.suffix in _REWRITTEN_SUFFIXES and source.size]
        for file in assign_formats(known, settings):
            files.append(FileToRewrite(file.source, REWRITERS[file.format], cast(RedactSettings, file.settings)))
        messages = [source for source in other_sources if source.suffix == ".hl7" and source.size]
        files += [FileToRewrite(source, rewrite_plain_text, settings) for source in messages]

        pdfs = _releasable_pdfs(other_sources)
        files += [FileToRewrite(source, rewrite_pdf, settings) for source in pdfs]

        withheld = sorted(set(other_sources) - {*known, *messages, *pdfs}, key=str)
        withheld += withheld_labels
        if not files and not labelled_files:
            reason = _describe_withheld(withheld) if withheld else "the input holds no file with notes."
            raise UserError(f"Nothing was written: {reason}")
        if withheld:
            warn(_describe_withheld(withheld))
        # A BRAT note is two files, unless they are inside one archive.
        has_brat_pair = any(file.text_file and not file.source.member for file in labelled_files)
        is_one_file = len(inputs) == 1 and inputs[0].is_file() and not has_brat_pair
        return cls(files, labelled_files, withheld, settings, _common_folder(inputs), is_one_file)

    @property
    def sources(self) -> list[Source]:
        labelled = (source for file in self.labelled_files for source in file.sources)
        return list(dict.fromkeys([*(file.source for file in self.files), *labelled]))

    @property
    def paths(self) -> list[Path]:
        """The files on disk that are rewritten. An archive is listed once."""
        return list(dict.fromkeys(source.path for source in self.sources))

    def target(self, path: Path, out: Path) -> Path:
        """Return where the input file `path` is written to, unless its name holds PHI."""
        if self.is_one_file:
            return out
        return (out / _absolute(path).relative_to(self.input_root)).with_name(released_name(path.name))

    def check_named_fields(self, written: Written) -> None:
        """Refuse a flag that names a field which no input has."""
        settings = self.settings
        for name in (*settings.named_fields(), *settings.also_field, *settings.keep_field):
            if canonical_name(name) not in written.named_fields:
                raise UserError(f"No input has the field '{name}'. Check its spelling, or remove that flag.")

    def rewrite(self, editor: Editor, out: Path | None) -> Written:
        """Pass every file and its name through `editor`, and write the results to `out` unless that is None."""
        parts_of = {source: path_parts(source, self.input_root) for source in self.sources}
        renamer = Renamer(parts_of.values(), editor, self.settings.keep_file_names)
        named_fields = set[str]()

        def open_context(source: Source, settings: RedactSettings = self.settings) -> RewriteContext:
            context = RewriteContext(source, file_scopes(parts_of[source]), settings, editor)
            context.named_fields_seen = named_fields
            return context

        def place_of(source: Source) -> tuple[Path | None, str]:
            return self._place(source, renamer.rename(parts_of[source]), out)

        def new_stem(source: Source) -> str:
            return renamer.rename(parts_of[source])[-1].removesuffix(".gz").rpartition(".")[0]

        with OutputFiles() as outputs:
            for source, rewriter, settings in self.files:
                with outputs.open(source, *place_of(source)) as stream, translate_archive_errors(source):
                    rewriter(open_context(source, settings), stream)
            for source, content in rewrite_labelled(self.labelled_files, open_context, new_stem):
                with outputs.open(source, *place_of(source)) as stream:
                    stream.write(content.encode())
        # --out names a single file.
        first = 1 if self.is_one_file else 0
        num_renamed = sum(renamer.rename(parts)[first:] != released_parts(parts)[first:] for parts in parts_of.values())
        return Written(len(parts_of), num_renamed, named_fields)

    def _place(self, source: Source, new_parts: Parts, out: Path | None) -> tuple[Path | None, str]:
        """Return the output file for `source`, and its name inside that file if that is an archive."""
        depth = len(_absolute(source.path).relative_to(self.input_root).parts)
        member = "/".join(new_parts[depth:])
        return (out if out is None or self.is_one_file else out.joinpath(*new_parts[:depth])), member


def _withhold_other_label_formats(files: list[LabelledFile]) -> tuple[list[LabelledFile], list[Source]]:
    """Return the labelled files that can be rewritten, and the sources of the others."""
    withheld = [source for file in files if file.format not in REWRITTEN_FORMATS for source in file.sources]
    if withheld:
        warn(f"the labels of files such as {withheld[0]} cannot be moved. Run `bingli convert`, and redact its output.")
    return [file for file in files if file.format in REWRITTEN_FORMATS], withheld


def _split_off_labelled(
    inputs: Sequence[Path], settings: RedactSettings
) -> tuple[list[FileToRewrite], list[LabelledFile], list[Source]]:
    """Sort the input files into three: JSON with another suffix, other labelled files, and the rest."""
    json_files, labelled_files = [], []
    other_sources: list[Source] = []
    seen = set[tuple[Path, str | None, int]]()

    def is_new(source: Source) -> bool:
        """Return False for a file that two inputs name."""
        identity = (_absolute(source.path), source.member, source.repeat)
        was_seen = identity in seen
        seen.add(identity)
        return not was_seen

    for path in inputs:
        candidates, unlabelled = find_labelled(path, settings.encoding, may_be_notes=True)
        other_sources += filter(is_new, unlabelled)
        for file in (file for file in candidates if is_new(file.source)):
            source = file.source
            with translate_archive_errors(source):
                is_plain_xml = file.format == "i2b2" and not is_i2b2(source, settings.encoding)
            if file.format == "json" and source.suffix not in file_formats.JSON.suffixes:
                json_files.append(FileToRewrite(source, rewrite_json, settings))
            elif file.format in ("json", "table") or is_plain_xml:
                other_sources.append(source)
            else:
                labelled_files.append(file)
    return json_files, labelled_files, other_sources


def _releasable_pdfs(sources: list[Source]) -> list[Source]:
    """Return the PDFs whose text can be checked, and say why each of the others cannot."""
    pdfs = [source for source in sources if source.suffix == ".pdf" and not file_formats.is_read_by_plugin(source)]
    causes = {source: cause for source in pdfs if (cause := why_withheld(source))}
    for cause, count in Counter(causes.values()).items():
        example = next(source for source in causes if causes[source] == cause)
        warn(f"withholding {count:,} PDF(s), such as {example}: {cause}")
    return [source for source in pdfs if source not in causes]


def _describe_withheld(sources: list[Source]) -> str:
    names = ", ".join(map(str, sources[:_MAX_WITHHELD_NAMED]))
    if len(sources) > _MAX_WITHHELD_NAMED:
        names += f" and {len(sources) - _MAX_WITHHELD_NAMED:,} more"
    message = f"withheld {len(sources):,} file(s) that are empty, or in a format that bingli cannot rewrite: {names}."
    if any(source.suffix == ".rtf" for source in sources):
        message += " To release the text of RTF files, run `bingli corpus` on them and redact the corpus folder."
    if any(map(file_formats.is_read_by_plugin, sources)):
        message += " If a plug-in reads them, run `bingli corpus` on them and redact the corpus folder."
    return message


def _common_folder(inputs: Sequence[Path]) -> Path:
    """Return the deepest folder that holds all the inputs."""
    folders = []
    for path in inputs:
        if path.is_dir():
            folders.append(path)
        elif path.exists():
            folders.append(path.parent)
        else:  # A glob.
            folders += [source.path.parent for source in all_sources(path)]
    return Path(os.path.commonpath([_absolute(folder) for folder in folders]))


def _absolute(path: Path) -> Path:
    """Make a path absolute without following links, so that a link keeps its own name and place in the output."""
    return Path(os.path.normpath(path.absolute()))
