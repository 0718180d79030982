"""Made-up records, planted in a corpus a known number of times. Those planted 0 times are the controls."""

import shutil
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from corpus.document import Document, Span
from corpus.folding import locale_of
from corpus.report import write_report
from corpus.store import CORPUS, DOCUMENTS, Corpus
from corpus.surrogates import Surrogates
from corpus.synthetic.generator import wording_files
from runkit.files import check_format, read_json, write_json
from runkit.settings import Settings
from runkit.stage import open_stage

CANARIES = "canaries.json"
SOURCE = "canary"

_EACH_COUNT = 12
_CHINESE = "姓名：{PERSON:{person}}，电话：{CONTACT:1{3-9}{#9}}。因{symptom}入住{dept}，诊断{disease}，予{drug}。"
_ENGLISH = "Name: {PERSON:{person}}, phone: {CONTACT:{201-989}-{#3}-{#4}}. Seen for {symptom}; {disease}, on {drug}."


def plant_canaries(source: Path, out: Path, counts: Sequence[int], seed: int, overwrite: bool) -> Path:
    """A copy of a corpus with one more part. It comes after the removal of duplicates, which would undo it."""
    corpus = Corpus(source)
    inputs = {"notes": corpus.fingerprint, "canaries": f"{sorted(set(counts))} {seed}"}
    with open_stage(out, CORPUS, Settings(), inputs, overwrite) as stage:
        if stage.complete:
            return out
        locale = "en_US" if locale_of("".join(note.text for note in islice(corpus, 50))) == "en_US" else "zh_CN"
        grammar = Surrogates(locale, f"canaries {seed}".encode(), wording_files(locale)).grammar
        canaries, rows = [], list[dict[str, str]]()
        for number, count in enumerate(sorted({0, *counts}) * _EACH_COUNT):
            text, spans = grammar.fill(_ENGLISH if locale == "en_US" else _CHINESE)
            canaries.append({"id": f"canary-{number}", "text": text, "spans": spans, "repeats": count})
            rows += [
                {"id": f"canary-{number}", "patient_id": f"canary-{number}", "text": text, "source": SOURCE}
            ] * count
        (stage.draft / "documents").mkdir()
        for part in corpus.parts:
            shutil.copyfile(part, stage.draft / "documents" / part.name)
        pq.write_table(pa.Table.from_pylist(rows, DOCUMENTS), stage.draft / "documents" / "planted.parquet")
        write_json(stage.draft / CANARIES, {"format_version": 1, "canaries": canaries})
        characters = corpus.characters + sum(len(row["text"]) for row in rows)
        write_report(read_json(source / "report.json") | {"characters": characters}, stage.draft)
        stage.publish()
    return out


def read_canaries(corpus: Path) -> list[tuple[Document, int]]:
    if not (corpus / CANARIES).is_file():
        return []
    stored = read_json(corpus / CANARIES)
    check_format(corpus / CANARIES, stored, 1)
    return [
        (Document(each["id"], each["text"], spans=tuple(Span(*span) for span in each["spans"])), each["repeats"])
        for each in stored["canaries"]
    ]
