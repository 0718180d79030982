"""Which walker each input gets, and where its result goes."""

import gzip
import io
import os
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self, cast

from corpus.annotations.files import LabelledFile, find_labelled
from corpus.annotations.i2b2 import is_i2b2
from corpus.annotations.inputs import open_notes
from corpus.annotations.json_shapes import has_hidden_text
from corpus.readers import naming_damage, open_inputs, readable_sources
from corpus.readers.discovery import all_sources
from corpus.readers.fields import canonical
from corpus.readers.formats.table import read_table
from corpus.readers.source import Source
from redaction.release.editing import Editor
from redaction.release.files.html_files import rewrite_html
from redaction.release.files.json_files import rewrite_json
from redaction.release.files.labelled import rewrite_labelled
from redaction.release.files.lines import rewrite_plain_text, rewrite_table
from redaction.release.files.records import Walk
from redaction.release.files.sheets import rewrite_parquet, rewrite_xlsx
from redaction.release.files.word import rewrite_docx
from redaction.release.files.xml_files import rewrite_xml
from redaction.settings import RedactSettings
from runkit.errors import UserError

Walker = Callable[[Walk, IO[bytes]], None]

_WALKERS: dict[str, Walker] = {
    ".txt": rewrite_plain_text,
    ".xlsx": rewrite_xlsx,
    ".parquet": rewrite_parquet,
    ".xml": rewrite_xml,
    ".docx": rewrite_docx,
    **dict.fromkeys((".html", ".htm"), rewrite_html),
}


@dataclass(frozen=True)
class Exports:
    plain: list[tuple[Source, Walker, RedactSettings]]
    labelled: list[LabelledFile]
    settings: RedactSettings
    characters: int
    # Each file's place below this folder is its place below --out.
    top: Path
    is_one_file: bool

    @classmethod
    def from_settings(cls, inputs: Sequence[Path], settings: RedactSettings) -> Self:
        """Every record is read once now, so that a bad one stops the run before any long work."""
        characters, names = 0, set[str]()
        for note in open_notes(inputs, settings):
            characters += len(note.text)
            names.update(note.record if settings.also_field else ())
        for name in settings.also_field:
            if "." not in name and canonical(name) not in map(canonical, names):
                raise UserError(f"No input has the field '{name}'. Check the spelling of --also-field.")
        labelled, plain, others = [], list[tuple[Source, Walker, RedactSettings]](), []
        for path in inputs:
            files, rest = find_labelled(path, settings.encoding, may_be_notes=True)
            others += rest
            for file in files:
                if file.format == "json" and (
                    file.source.suffix not in (".json", ".jsonl", ".ndjson") or has_hidden_text(file.source, settings)
                ):
                    plain.append((file.source, rewrite_json, settings))
                elif file.format == "json" or (file.format == "i2b2" and not is_i2b2(file.source, settings.encoding)):
                    others.append(file.source)
                else:
                    labelled.append(file)
        for each in (
            open_inputs(readable, settings, expects_named_fields=False)
            if (readable := readable_sources(others))
            else ()
        ):
            walker = rewrite_table if each.reader is read_table else _WALKERS.get(each.source.suffix, rewrite_json)
            plain.append((each.source, walker, cast(RedactSettings, each.settings)))
        tops = [
            path if path.is_dir() else each.path.parent
            for path in inputs
            for each in ([Source(path)] if path.exists() else all_sources(path))
        ]
        is_one_file = (
            len(inputs) == 1
            and inputs[0].is_file()
            and not any(file.text_file and not file.source.member for file in labelled)
        )
        return cls(
            plain,
            labelled,
            settings,
            characters,
            Path(os.path.commonpath([_absolute(top) for top in tops])),
            is_one_file,
        )

    @property
    def paths(self) -> list[Path]:
        sources = [*(source for source, _, _ in self.plain), *(each for file in self.labelled for each in file.sources)]
        return list(dict.fromkeys(source.path for source in sources))

    def target(self, path: Path, out: Path) -> Path:
        return out if self.is_one_file else out / _absolute(path).relative_to(self.top)

    def rewrite(self, editor: Editor, out: Path | None) -> None:
        """Without `out`, nothing is written."""
        with ExitStack() as stack:
            archives: dict[Path, zipfile.ZipFile] = {}

            @contextmanager
            def opened(source: Source) -> Iterator[IO[bytes]]:
                with ExitStack() as own:
                    stream: Any = _Nowhere()
                    if out and source.member:
                        if source.path not in archives:
                            file = stack.enter_context(_created(self.target(source.path, out)))
                            archives[source.path] = stack.enter_context(
                                zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED)
                            )
                        stream = own.enter_context(archives[source.path].open(source.member, "w", force_zip64=True))
                    elif out:
                        stream = own.enter_context(_created(self.target(source.path, out)))
                    if out and source.is_gzipped:
                        stream = gzip.GzipFile("", "wb", 6, stream, mtime=0)
                        own.callback(stream.close)
                    yield stream

            for source, walker, settings in self.plain:
                with opened(source) as stream, naming_damage(source):
                    walker(Walk(source, settings, editor), stream)
            for source, content in rewrite_labelled(self.labelled, self.settings.encoding, editor):
                with opened(source) as stream:
                    stream.write(content.encode())


def _absolute(path: Path) -> Path:
    """A link keeps its own name and place."""
    return Path(os.path.normpath(path.absolute()))


def _created(path: Path) -> IO[bytes]:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    return os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb")


class _Nowhere(io.RawIOBase):
    def writable(self) -> bool:
        return True

    def write(self, content: Any) -> int:
        return len(content)
