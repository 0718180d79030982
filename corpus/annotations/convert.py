"""The `convert` command: write labelled notes in another format."""

import json
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from corpus.annotations import read_annotated
from corpus.annotations.brat import brat_files
from corpus.annotations.conll import conll_lines
from corpus.annotations.dataset_writer import write_dataset
from corpus.annotations.files import BRAT_METADATA_FILE, find_labelled
from corpus.annotations.i2b2 import i2b2_files
from corpus.annotations.json_shapes import annotated_line, doccano_line, hwamei_line, label_studio_lines
from corpus.annotations.labels import label_map_file
from corpus.annotations.layouts import user_keys_of
from corpus.document import Document, without_overlaps
from corpus.hf_datasets import accepts_datasets
from corpus.settings import AnnotationFormat, ConvertSettings
from runkit.errors import UserError
from runkit.files import AnyPath, as_paths, atomic_text, files_under
from runkit.progress import say, warn

_JSON_LINE_FORMATTERS = {"jsonl": annotated_line, "doccano": doccano_line, "hwamei": hwamei_line}
_MAX_STEM_LENGTH = 60


@accepts_datasets
def convert(
    inputs: Sequence[AnyPath],
    out: AnyPath,
    to: AnnotationFormat = "jsonl",
    settings: ConvertSettings | None = None,
    *,
    overwrite: bool = False,
) -> Path:
    """Write labelled notes in another format.

    Args:
        inputs: Files, folders, globs or archives of labelled notes. Their formats are detected.
        out: A new or empty folder for `brat`, `i2b2` and `datasets`, and a file for the other formats.
        to: `jsonl`, `brat`, `conll`, `i2b2`, `doccano`, `label-studio`, `hwamei` or `datasets`.
        settings: The flags of `bingli convert`.
        overwrite: Replace `out` if it is a file. A folder with content is never replaced.

    Returns:
        The path of `out`.

    Raises:
        UserError: An input cannot be read, a span does not match its note, the format cannot hold the spans,
            or `out` cannot be replaced.

    Example:
        >>> bingli.convert(["labels/train.jsonl"], "train.conll", "conll", bingli.ConvertSettings(scheme="bioes"))
    """
    settings = settings or ConvertSettings()
    out = Path(out)
    if settings.max_tokens and to != "datasets":
        raise UserError("--max-tokens applies only to --to datasets. Remove it.")
    paths = as_paths(inputs)
    documents = [document for path in paths for document in read_annotated(path, settings)]
    if out.is_file():
        if _is_an_input(out, paths, settings):
            raise UserError(f"{out} is one of the inputs, and would be replaced. Choose another --out.")
        if not overwrite:
            raise UserError(f"{out} exists. Pass --overwrite to replace it, or choose another --out.")

    write_annotated(documents, out, to, settings)
    num_spans = sum(len(document.spans) for document in documents)
    say(f"convert: {len(documents):,} notes, {num_spans:,} spans")
    return out


def write_annotated(documents: list[Document], out: Path, to: AnnotationFormat, settings: ConvertSettings) -> None:
    """Write labelled notes in the format `to`. `out` appears only when it is complete."""
    if to in ("brat", "conll"):
        _check_types_have_no_spaces(documents, to)

    if to == "brat":
        by_stem = _assign_file_stems(documents)
        _write_folder(out, [*brat_files(by_stem), (BRAT_METADATA_FILE, _format_brat_metadata(by_stem))])
    elif to == "i2b2":
        _write_folder(out, i2b2_files(_assign_file_stems(documents)))
    elif to == "conll":
        _write_file(out, conll_lines(_prepare_for_conll(documents, settings), settings.scheme))
    elif to == "datasets":
        with _new_folder(out) as draft:
            write_dataset(_remove_overlaps(documents, settings, "a list of tags"), draft, settings)
    elif to == "label-studio":
        _write_file(out, label_studio_lines(documents))
    else:
        _write_file(out, map(_JSON_LINE_FORMATTERS[to], documents))


def _is_an_input(out: Path, inputs: list[Path], settings: ConvertSettings) -> bool:
    label_map = label_map_file(settings.label_map)
    if label_map and out.samefile(label_map):
        return True
    for path in inputs:
        files, _ = find_labelled(path, settings.encoding, user_keys=user_keys_of(settings))
        if any(out.samefile(source.path) for file in files for source in file.sources):
            return True
    return False


def _check_types_have_no_spaces(documents: list[Document], to: str) -> None:
    for span_type in {span.type for document in documents for span in document.spans}:
        if len(span_type.split()) > 1:
            raise UserError(f"The type '{span_type}' has a space, which {to} cannot hold. Rename it with --label-map.")


def _remove_overlaps(documents: list[Document], settings: ConvertSettings, format_name: str) -> list[Document]:
    """Keep the longer of any two spans that overlap, if that is allowed."""
    prepared = []
    num_removed = 0
    for document in documents:
        spans = tuple(without_overlaps(document.spans))
        if len(spans) < len(document.spans) and not settings.skip_bad_spans:
            raise UserError(
                f"{document.source} has overlapping spans, which {format_name} cannot hold. "
                "Pass --skip-bad-spans to keep the longer of each pair."
            )
        num_removed += len(document.spans) - len(spans)
        prepared.append(replace(document, spans=spans))

    if num_removed:
        warn(f"left out {num_removed:,} span(s) that overlap a longer one")
    return prepared


def _prepare_for_conll(documents: list[Document], settings: ConvertSettings) -> list[Document]:
    """Remove overlapping spans if that is allowed, and warn about everything that CoNLL cannot hold."""
    prepared = _remove_overlaps(documents, settings, "CoNLL")
    if any(document.patient_id for document in documents):
        warn("CoNLL cannot hold note ids or patient ids. Split by patient before converting.")
    if num_empty := sum(not document.text for document in documents):
        warn(f"left out {num_empty:,} empty note(s)")
    return prepared


def _assign_file_stems(documents: list[Document]) -> dict[str, Document]:
    """Make a file name from each id. The names are safe, and distinct even on a file system that ignores case."""
    by_stem = {}
    taken = set()
    for number, document in enumerate(documents, 1):
        # A note without an id of its own is named by its source, which is a whole path.
        name = Path(document.id).name if document.id == document.source else document.id
        safe_name = re.sub(r"[^\w.-]+", "_", name)
        stem = safe_name[-_MAX_STEM_LENGTH:].strip(".") or str(number)
        while stem.casefold() in taken:
            stem += f"_{number}"
        taken.add(stem.casefold())
        by_stem[stem] = document
    return by_stem


def _format_brat_metadata(by_stem: dict[str, Document]) -> str:
    notes = {stem: {"id": document.id} | document.metadata for stem, document in by_stem.items()}
    return json.dumps({"format_version": 1, "notes": notes}, ensure_ascii=False, indent=1)


def _write_file(out: Path, lines: Iterable[str]) -> None:
    with atomic_text(out) as stream:
        stream.writelines(lines)


def _write_folder(out: Path, files: Iterable[tuple[str, str]]) -> None:
    """Write `(name, content)` pairs into a new folder."""
    with _new_folder(out) as draft:
        for name, content in files:
            (draft / name).write_bytes(content.encode())


@contextmanager
def _new_folder(out: Path) -> Iterator[Path]:
    """Yield a draft folder. If the block succeeds, it becomes `out`, which only its owner can read."""
    # Never replace a folder with content: someone may have corrected the labels in it.
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UserError(f"{out} exists and is not an empty folder. Choose a new folder for --out.")
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    draft = Path(tempfile.mkdtemp(dir=out.parent, prefix=".draft-"))
    try:
        yield draft
        for path in files_under(draft):
            path.chmod(0o600)
        draft.replace(out)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
