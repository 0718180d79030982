"""Score an English de-identifier, its ablation variants and Presidio on ASQ-PHI. That data is for testing only.

python -m perf.asq_phi DEIDENTIFIER QUERIES [--presidio PYTHON]
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import cyclopts

from corpus.document import Document, Span
from corpus.folding import fold
from perf.contenders import run_presidio
from redaction.analysis.variants import find_for_variants, make_variants
from redaction.anonymization.anonymizer import Anonymizer
from redaction.deidentifier import Deidentifier
from redaction.settings import FitSettings, RewriteSettings
from redaction.training.data import TrainingData
from redaction.training.fusing import fusion_notes
from tagging.scores.spans import Predictions, covered_offsets

_TITLE = re.compile(r"(?:Dr|Mr|Mrs|Ms|Miss)\b\.?")
# What bingli hides by default and ASQ-PHI does not count as PHI.
_NOT_PHI_IN_ASQ = ["AGE", "PROFESSION", "YEAR"]


class Query(NamedTuple):
    text: str
    # (type, value) pairs. ASQ-PHI gives no offsets.
    phi: list[tuple[str, str]]


def read_queries(path: Path) -> Iterator[Query]:
    for block in path.read_text(encoding="utf-8").split("===QUERY===")[1:]:
        text, _, tag_lines = block.partition("===PHI_TAGS===")
        tags = [json.loads(line) for line in tag_lines.splitlines() if line.strip()]
        yield Query(text.strip(), [(tag["identifier_type"], tag["value"]) for tag in tags])


def find_leaks(queries: list[Query], predicted: Predictions, ignore_titles: bool = False) -> list[str]:
    """Return the type of each PHI value that has a letter or a digit left visible, in any of its occurrences.

    A value that does not occur in its query counts as leaked.
    """
    leaked_types = []
    for (text, phi), spans in zip(queries, predicted, strict=True):
        hidden = covered_offsets(spans)
        if ignore_titles:
            hidden |= _matched_offsets(_TITLE.finditer(text))
        for phi_type, value in phi:
            offsets = _matched_offsets(re.finditer(re.escape(fold(value)), fold(text)))
            if not offsets or any(text[offset].isalnum() for offset in offsets - hidden):
                leaked_types.append(phi_type)
    return leaked_types


def _matched_offsets(matches: Iterable[re.Match[str]]) -> set[int]:
    return {offset for match in matches for offset in range(*match.span())}


def altered_share(queries: list[Query], predicted: Predictions, keep: list[str]) -> float:
    """Return the share of PHI-free queries that redaction changes, if the types in `keep` are left in place."""
    anonymizer = Anonymizer(RewriteSettings(keep=keep))
    is_altered = [
        anonymizer.anonymize(Document("", query.text), spans).text != query.text
        for query, spans in zip(queries, predicted, strict=True)
        if not query.phi
    ]
    return sum(is_altered) / len(is_altered)


def predict_with_each_system(folder: Path, texts: list[str], presidio: Path | None) -> dict[str, Predictions]:
    """Return the spans of each system by its name. The whole de-identifier comes first."""
    deidentifier = Deidentifier.load(folder)
    notes = [Document("", text) for text in texts]
    tuning_notes = fusion_notes(TrainingData(FitSettings(), "en"), [])
    findings = find_for_variants(deidentifier.ensemble, notes)
    variants = make_variants(deidentifier, tuning_notes)
    predictions = {variant.name: variant.predict(notes, findings) for variant in variants}
    if presidio:
        presidio_spans = run_presidio(presidio, "full", texts)["spans"]
        predictions["Presidio"] = [[Span(*fields) for fields in spans] for spans in presidio_spans]
    return predictions


def main(deidentifier: Path, queries: Path, /, *, presidio: Path | None = None) -> None:
    """Print how much PHI each system hides, and how many PHI-free queries it alters."""
    test_set = list(read_queries(queries))
    predictions = predict_with_each_system(deidentifier, [query.text for query in test_set], presidio)

    num_values = sum(len(query.phi) for query in test_set)
    print(f"{num_values:,} values: hidden, hidden but for a title; PHI-free queries altered")
    for name, predicted in predictions.items():
        hidden = 1 - len(find_leaks(test_set, predicted)) / num_values
        hidden_but_title = 1 - len(find_leaks(test_set, predicted, ignore_titles=True)) / num_values
        altered = altered_share(test_set, predicted, keep=[])
        print(f"{name:28} {hidden:8.2%} {hidden_but_title:8.2%} {altered:8.2%}")

    whole_system = next(iter(predictions.values()))
    print(f"altered when {_NOT_PHI_IN_ASQ} are kept: {altered_share(test_set, whole_system, _NOT_PHI_IN_ASQ):.2%}")
    print("leaks:", dict(Counter(find_leaks(test_set, whole_system)).most_common()))


if __name__ == "__main__":
    cyclopts.run(main)
