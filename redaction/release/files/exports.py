"""Plan a redaction: choose the rewriter for each input file, and the path of its output."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple, Self, cast

from corpus.annotations.files import LabelledFile, find_labelled
from corpus.annotations.i2b2 import is_i2b2
from corpus.annotations.inputs import open_notes
from corpus.annotations.json_shapes import has_hidden_text
from corpus.readers import file_formats, open_inputs, readable_sources, translate_archive_errors
from corpus.readers.discovery import all_sources
from corpus.readers.field_names import canonical_name
from corpus.readers.source import Source
from redaction.release.editing import Editor
from redaction.release.files.context import RewriteContext
from redaction.release.files.delimited import rewrite_delimited
from redaction.release.files.docx import rewrite_docx
from redaction.release.files.html_files import rewrite_html
from redaction.release.files.json_files import rewrite_json
from redaction.release.files.labelled import rewrite_labelled
from redaction.release.files.outputs import OutputFiles
from redaction.release.files.parquet import rewrite_parquet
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
_MAX_WITHHELD_NAMED = 10


class FileToRewrite(NamedTuple):
    """An input file, with the function that rewrites its format."""

    source: Source
    rewriter: Rewriter
    settings: RedactSettings


@dataclass(frozen=True)
class Exports:
    """The input files of one `redact` run, checked and ready to be rewritten."""

    files: list[FileToRewrite]
    # BRAT, i2b2 and CoNLL files. Labelled JSON is among `files`.
    labelled_files: list[LabelledFile]
    settings: RedactSettings
    # The total length of the notes, for the progress bar.
    characters: int
    # Each file's path below this folder is also its path below --out.
    input_root: Path
    # Whether --out is a file, and not a folder.
    is_one_file: bool

    @classmethod
    def from_settings(cls, inputs: Sequence[Path], settings: RedactSettings) -> Self:
        """Find and check the files that `inputs` name, and report those that are withheld."""
        characters = _check_records(inputs, settings)
        files, labelled_files, other_sources = _split_off_labelled(inputs, settings)

        withheld = []
        readable = readable_sources(other_sources)
        for file in open_inputs(readable, settings, expects_named_fields=False) if readable else []:
            if rewriter := REWRITERS.get(file.format):
                files.append(FileToRewrite(file.source, rewriter, cast(RedactSettings, file.settings)))
            else:
                withheld.append(file.source)
        if withheld:
            _report_withheld(withheld, is_everything=not files and not labelled_files)

        # A BRAT note is two files, unless they are inside one archive.
        has_brat_pair = any(file.text_file and not file.source.member for file in labelled_files)
        is_one_file = len(inputs) == 1 and inputs[0].is_file() and not has_brat_pair
        return cls(files, labelled_files, settings, characters, _common_folder(inputs), is_one_file)

    @property
    def paths(self) -> list[Path]:
        """The files on disk that are rewritten. An archive is listed once."""
        sources = [file.source for file in self.files]
        sources += [source for file in self.labelled_files for source in file.sources]
        return list(dict.fromkeys(source.path for source in sources))

    def target(self, path: Path, out: Path) -> Path:
        """Return where the input file `path` is written to."""
        return out if self.is_one_file else out / _absolute(path).relative_to(self.input_root)

    def rewrite(self, editor: Editor, out: Path | None) -> None:
        """Pass every file through `editor`, and write the results to `out` unless that is None."""
        with OutputFiles(partial(self.target, out=out) if out else None) as outputs:
            for source, rewriter, settings in self.files:
                with outputs.open(source) as stream, translate_archive_errors(source):
                    rewriter(RewriteContext(source, settings, editor), stream)
            for source, content in rewrite_labelled(self.labelled_files, self.settings.encoding, editor):
                with outputs.open(source) as stream:
                    stream.write(content.encode())


def _check_records(inputs: Sequence[Path], settings: RedactSettings) -> int:
    """Read every record once, so that a bad one stops the run before any long work. Return the number of characters."""
    characters = 0
    field_names = set[str]()
    for note in open_notes(inputs, settings):
        characters += len(note.text)
        if settings.also_field:
            field_names.update(note.record)
    for name in settings.also_field:
        if "." not in name and canonical_name(name) not in map(canonical_name, field_names):
            raise UserError(f"No input has the field '{name}'. Check the spelling of --also-field.")
    return characters


def _split_off_labelled(
    inputs: Sequence[Path], settings: RedactSettings
) -> tuple[list[FileToRewrite], list[LabelledFile], list[Source]]:
    """Sort the input files into three: JSON that the usual reader would miss, other labelled files, and the rest."""
    json_files, labelled_files, other_sources = [], [], []
    for path in inputs:
        candidates, unlabelled = find_labelled(path, settings.encoding, may_be_notes=True)
        other_sources += unlabelled
        for file in candidates:
            source = file.source
            if file.format == "json":
                if source.suffix not in file_formats.JSON.suffixes or has_hidden_text(source, settings):
                    json_files.append(FileToRewrite(source, rewrite_json, settings))
                else:
                    other_sources.append(source)
            elif file.format == "i2b2" and not is_i2b2(source, settings.encoding):
                other_sources.append(source)
            else:
                labelled_files.append(file)
    return json_files, labelled_files, other_sources


def _report_withheld(sources: list[Source], is_everything: bool) -> None:
    """Warn about the files that are left out of the output, or raise if no other file remains."""
    suffixes = ", ".join(sorted({source.suffix for source in sources}))
    names = ", ".join(map(str, sources[:_MAX_WITHHELD_NAMED]))
    if len(sources) > _MAX_WITHHELD_NAMED:
        names += f" and {len(sources) - _MAX_WITHHELD_NAMED:,} more"
    message = (
        f"withheld {len(sources):,} file(s), because bingli can read {suffixes} files but cannot rewrite them: "
        f"{names}. To release their notes, run `bingli corpus` on them and redact the corpus folder."
    )
    if is_everything:
        raise UserError(f"Nothing was written: {message}")
    warn(message)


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
