"""Prepare the labelled sets and the unlabelled text of the adaptation experiments."""

from collections.abc import Iterable
from pathlib import Path

import bingli
from corpus.annotations import read_annotated
from corpus.annotations.json_shapes import annotated_line
from corpus.annotations.splitting import split_by_patient
from corpus.document import Document
from corpus.settings import AnnotationSettings
from tagging.benchmark.settings import Labels

_MAX_LENGTH = 256
# cMedQANER's test set is too small to show a gain of two points, so this share of the training notes joins it.
_TEST_SHARE = 0.2
_CONSULTATION_FIELDS = ["title", "ask", "answer", "text"]


def cmedqaner_labels(data: Path, out: Path) -> Labels:
    """Write cMedQANER with a larger test set: its own, and a fixed part of its training notes."""
    settings = AnnotationSettings(skip_bad_spans=True)
    train, dev, test = (
        read_annotated(data / "public" / "cmedqaner" / f"{name}.json", settings) for name in ("train", "dev", "test")
    )
    train, moved = split_by_patient(train, (1 - _TEST_SHARE, _TEST_SHARE), seed=0)
    return Labels(
        train=_write_notes(train, out / "train.jsonl"),
        dev=_write_notes(dev, out / "dev.jsonl"),
        within=[_write_notes([*moved, *test], out / "test.jsonl")],
    )


def hospital_labels(data: Path) -> Labels:
    hospitals = data / "hospitals"
    return Labels(
        train=hospitals / "east-train.jsonl",
        dev=hospitals / "east-dev.jsonl",
        within=[hospitals / "east-test.jsonl"],
        cross=[hospitals / "south.jsonl", hospitals / "island.jsonl"],
    )


def medical_tokens(data: Path, out: Path, exclude: list[Path]) -> Path:
    """Tokenize the consultations and the dialogues."""
    inputs = [data / "public" / "consultations", data / "public" / "dialogues"]
    return _tokenize(inputs, bingli.CorpusSettings(text_field=_CONSULTATION_FIELDS, exclude=exclude), data, out)


def task_tokens(labels: Labels, data: Path, out: Path) -> Path:
    """Tokenize the text of the training notes, without their labels."""
    return _tokenize([labels.train], bingli.CorpusSettings(exclude=scored_sets(labels)), data, out)


def general_tokens(data: Path, out: Path) -> Path:
    """Tokenize the text of the Resume and Weibo sets, which is not medical."""
    files = [*(data / "public" / "resume").glob("*.bmes"), *(data / "public" / "weibo").glob("weiboNER*")]
    notes = [note for file in sorted(files) for note in read_annotated(file, AnnotationSettings())]
    return _tokenize([_write_notes(notes, out / "text.jsonl")], bingli.CorpusSettings(), data, out)


def scored_sets(labels: Labels) -> list[Path]:
    """Return the sets whose text must stay out of pretraining."""
    return [labels.dev, *labels.tests().values()]


def _tokenize(inputs: list[Path], corpus_settings: bingli.CorpusSettings, data: Path, out: Path) -> Path:
    corpus = bingli.build_corpus(inputs, out / "corpus", corpus_settings)
    lexicon = data / "public" / "lexicon" / "THUOCL_medical.txt"
    # With no added characters, all checkpoints share one vocabulary and their losses can be compared.
    settings = bingli.TokenizeSettings(max_length=_MAX_LENGTH, lexicon=[lexicon], add_characters=0)
    return bingli.tokenize_corpus(corpus, out / "tokens", settings=settings)


def _write_notes(notes: Iterable[Document], path: Path) -> Path:
    lines = "".join(map(annotated_line, notes))
    # A rewritten file would look like a changed input to the stages that have read it.
    if not path.exists() or path.read_text(encoding="utf-8") != lines:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(lines, encoding="utf-8")
    return path
