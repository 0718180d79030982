"""An English de-identifier, its ablation and Presidio on ASQ-PHI, which is for testing only.

python -m perf.asq_phi DEIDENTIFIER QUERIES [--presidio PYTHON]
"""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import cyclopts

from corpus.document import Document, Span
from corpus.folding import fold
from perf.contenders import run_presidio
from redaction.analysis.ablation import all_findings, make_variants
from redaction.anonymization.anonymizer import Anonymizer
from redaction.deidentifier import Deidentifier
from redaction.settings import FitSettings, RewriteSettings
from redaction.training.data import TrainingData
from redaction.training.fusing import fusion_notes
from tagging.scores.spans import Predictions, characters_of

_TITLE = re.compile(r"(?:Dr|Mr|Mrs|Ms|Miss)\b\.?")
_NOT_PHI_HERE = ["AGE", "PROFESSION", "YEAR"]

Query = tuple[str, list[tuple[str, str]]]


def read_queries(path: Path) -> Iterator[Query]:
    for block in path.read_text(encoding="utf-8").split("===QUERY===")[1:]:
        text, _, tags = block.partition("===PHI_TAGS===")
        values = [json.loads(line) for line in tags.splitlines() if line.strip()]
        yield text.strip(), [(each["identifier_type"], each["value"]) for each in values]


def leaks(queries: list[Query], predicted: Predictions, with_titles: bool) -> Iterator[str]:
    """The type of each value of which a letter or a digit is left anywhere. One that is not in its query leaks."""
    for (text, values), spans in zip(queries, predicted, strict=True):
        hidden = characters_of(spans)
        hidden |= set() if with_titles else {at for each in _TITLE.finditer(text) for at in range(*each.span())}
        for kind, value in values:
            places = [at for each in re.finditer(re.escape(fold(value)), fold(text)) for at in range(*each.span())]
            if not places or any(text[at].isalnum() and at not in hidden for at in places):
                yield kind


def altered(queries: list[Query], predicted: Predictions, keep: list[str]) -> float:
    """The share of the queries without PHI."""
    anonymizer = Anonymizer(RewriteSettings(keep=keep))
    clean = [(text, spans) for (text, values), spans in zip(queries, predicted, strict=True) if not values]
    return sum(anonymizer.change(Document("", text), spans).text != text for text, spans in clean) / len(clean)


def main(deidentifier: Path, queries: Path, /, *, presidio: Path | None = None) -> None:
    cases, system = list(read_queries(queries)), Deidentifier.load(deidentifier)
    notes, held_out = [Document("", text) for text, _ in cases], fusion_notes(TrainingData(FitSettings(), "en"), [])
    findings, names = all_findings(system.ensemble, notes), list(system.ensemble.detectors)
    variants = make_variants(system.resolver, names, held_out, all_findings(system.ensemble, held_out))
    rows = {variant.name: variant.spans(notes, findings) for variant in variants}
    if presidio:
        found = run_presidio(presidio, "full", [note.text for note in notes])["spans"]
        rows["Presidio"] = [[Span(*each) for each in own] for own in found]
    total = sum(len(values) for _, values in cases)
    print(f"{total:,} values: hidden, hidden but for a title; PHI-free queries altered")
    for name, predicted in rows.items():
        hidden = (1 - len(list(leaks(cases, predicted, each))) / total for each in (True, False))
        print(f"{name:28}", *(f"{each:8.2%}" for each in (*hidden, altered(cases, predicted, []))))
    whole = next(iter(rows.values()))
    print(f"altered when {_NOT_PHI_HERE} are kept: {altered(cases, whole, _NOT_PHI_HERE):.2%}")
    print("leaks:", dict(Counter(leaks(cases, whole, True)).most_common()))


if __name__ == "__main__":
    cyclopts.run(main)
