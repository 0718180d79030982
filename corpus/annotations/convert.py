"""`convert`: write labelled notes in another format."""

import json
import re
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from corpus.annotations import read_annotated
from corpus.annotations.brat import brat_files
from corpus.annotations.conll import conll_lines
from corpus.annotations.files import BRAT_NOTES, find_labelled
from corpus.annotations.i2b2 import i2b2_files
from corpus.annotations.json_shapes import annotated_line, doccano_line, hwamei_line, label_studio_lines
from corpus.document import Document, without_overlaps
from corpus.settings import AnnotationFormat, ConvertSettings
from runkit.errors import UserError
from runkit.files import AnyPath, atomic_text
from runkit.progress import say, warn

_LONGEST_STEM = 60


def convert(
    inputs: Sequence[AnyPath],
    out: AnyPath,
    to: AnnotationFormat = "jsonl",
    settings: ConvertSettings | None = None,
    *,
    overwrite: bool = False,
) -> Path:
    """Write the labelled notes in `inputs` to `out`: a new folder for brat and i2b2, else a file."""
    settings, out = settings or ConvertSettings(), Path(out)
    paths = [Path(each) for each in ([inputs] if isinstance(inputs, str | Path) else inputs)]
    documents = [document for path in paths for document in read_annotated(path, settings)]
    files = (file for path in paths for file in find_labelled(path, settings.encoding)[0])
    if out.is_file() and any(out.samefile(source.path) for file in files for source in file.sources):
        raise UserError(f"{out} is one of the inputs, and would be replaced. Name another --out.")
    if out.is_file() and not overwrite:
        raise UserError(f"{out} exists. Pass --overwrite to replace it, or name another --out.")
    write_annotated(documents, out, to, settings)
    say(f"convert: {len(documents):,} notes, {sum(len(document.spans) for document in documents):,} spans")
    return out


def write_annotated(documents: list[Document], out: Path, to: AnnotationFormat, settings: ConvertSettings) -> None:
    if to in ("brat", "conll"):
        _check_types(documents, to)
    if to == "brat":
        by_stem = _by_stem(documents)
        kept = {stem: {"id": each.id} | each.metadata for stem, each in by_stem.items()}
        metadata = json.dumps({"format_version": 1, "notes": kept}, ensure_ascii=False, indent=1)
        _write_folder(out, [*brat_files(by_stem), (BRAT_NOTES, metadata)])
    elif to == "i2b2":
        _write_folder(out, i2b2_files(_by_stem(documents)))
    else:
        if to == "conll":
            lines: Iterable[str] = conll_lines(_fit_for_conll(documents, settings), settings.scheme)
        elif to == "label-studio":
            lines = label_studio_lines(documents)
        else:
            lines = map({"jsonl": annotated_line, "doccano": doccano_line, "hwamei": hwamei_line}[to], documents)
        with atomic_text(out) as stream:
            stream.writelines(lines)


def _check_types(documents: list[Document], to: str) -> None:
    for kind in {span.type for document in documents for span in document.spans}:
        if len(kind.split()) > 1:
            raise UserError(f"The type '{kind}' has a space, which {to} cannot hold. Rename it with --label-map.")


def _fit_for_conll(documents: list[Document], settings: ConvertSettings) -> list[Document]:
    fitted, lost = [], 0
    for document in documents:
        spans = tuple(without_overlaps(document.spans))
        if len(spans) < len(document.spans) and not settings.skip_bad_spans:
            raise UserError(
                f"{document.source} has overlapping spans, which CoNLL cannot hold. "
                "Pass --skip-bad-spans to keep the longer of each pair."
            )
        lost += len(document.spans) - len(spans)
        fitted.append(replace(document, spans=spans))
    if lost:
        warn(f"left out {lost:,} span(s) that overlap a longer one")
    if any(document.patient_id for document in documents):
        warn("CoNLL has no place for ids or patients. Split by patient before converting.")
    if empty := sum(not document.text for document in documents):
        warn(f"left out {empty:,} empty note(s)")
    return fitted


def _by_stem(documents: list[Document]) -> dict[str, Document]:
    """Ids as file names: safe, and distinct even where letter case is ignored."""
    by_stem, taken = {}, set()
    for number, document in enumerate(documents, 1):
        name = Path(document.id).name if document.id == document.source else document.id
        stem = re.sub(r"[^\w.-]+", "_", name)[-_LONGEST_STEM:].strip(".") or str(number)
        while stem.casefold() in taken:
            stem += f"_{number}"
        taken.add(stem.casefold())
        by_stem[stem] = document
    return by_stem


def _write_folder(out: Path, files: Iterable[tuple[str, str]]) -> None:
    # Never over another folder: it may hold corrections made since.
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UserError(f"{out} exists and is not an empty folder. Name a new one for --out.")
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    draft = Path(tempfile.mkdtemp(dir=out.parent, prefix=".draft-"))
    try:
        for name, content in files:
            (draft / name).touch(mode=0o600)
            (draft / name).write_bytes(content.encode())
        draft.replace(out)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
