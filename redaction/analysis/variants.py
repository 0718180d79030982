"""The variants of a de-identifier that the ablation compares.

The detectors run only once. A variant combines their stored findings in its own way.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from corpus.document import Document
from redaction.deidentifier import Deidentifier
from redaction.detection.detectors.gazetteer import Gazetteer
from redaction.detection.ensemble import DetectorEnsemble
from redaction.detection.findings import Findings, hidden_spans
from redaction.detection.fusion.calibration import OFF
from redaction.detection.fusion.resolver import SpanResolver
from redaction.detection.fusion.voting import Fusion
from redaction.training.fusing import learn_fusion
from tagging.scores.spans import Predictions

_SEQ2SEQ_WITHOUT_EXAMPLES = "seq2seq without examples"
_BILSTM_WITHOUT_GAZETTEER = "bilstm without gazetteer"


@dataclass(frozen=True)
class Variant:
    """One row of the ablation. Its name is a key in results.json."""

    name: str
    resolver: SpanResolver
    # From each detector name that the fusion expects, to the detector whose findings it gets.
    sources: dict[str, str]

    def predict(self, notes: Sequence[Document], findings: Sequence[Findings]) -> Predictions:
        """Return the spans to hide in each note. `findings` come from `find_for_variants`."""
        decisions = self.resolver.decide(notes, _select_findings(findings, self.sources))
        return [hidden_spans(note_decisions) for note_decisions in decisions]


def _select_findings(findings: Sequence[Findings], sources: dict[str, str]) -> list[Findings]:
    return [{name: note_findings[source] for name, source in sources.items()} for note_findings in findings]


def find_for_variants(ensemble: DetectorEnsemble, notes: Sequence[Document]) -> list[Findings]:
    """Run every detector, and also the seq2seq model without its examples and the BiLSTM without its gazetteer."""
    findings = ensemble.find(notes)
    detectors: dict[str, Any] = ensemble.detectors
    ablated = {}
    if "seq2seq" in detectors:
        ablated[_SEQ2SEQ_WITHOUT_EXAMPLES] = detectors["seq2seq"].without_examples()
    if "bilstm" in detectors:
        ablated[_BILSTM_WITHOUT_GAZETTEER] = detectors["bilstm"].with_gazetteer(Gazetteer({}))
    if not ablated:
        return findings
    ablated_findings = DetectorEnsemble(ablated).find(notes)
    return [regular | extra for regular, extra in zip(findings, ablated_findings, strict=True)]


def make_variants(deidentifier: Deidentifier, tuning_notes: Sequence[Document]) -> Iterator[Variant]:
    """Yield the whole de-identifier, each detector alone, each other fusion, and the system without each part.

    A variant that needs a new SVM fusion trains it on the labelled `tuning_notes`.
    """
    resolver = deidentifier.resolver
    names = list(deidentifier.ensemble.detectors)
    all_detectors = {name: name for name in names}
    tuning_findings = find_for_variants(deidentifier.ensemble, tuning_notes)
    # The recall threshold was calibrated for the whole system, and does not hold for a variant.
    uncalibrated = replace(resolver, threshold=OFF)

    def with_new_fusion(variant_name: str, sources: dict[str, str]) -> Variant:
        fusion = learn_fusion(tuning_notes, _select_findings(tuning_findings, sources))
        return Variant(variant_name, replace(uncalibrated, fusion=fusion), sources)

    yield Variant("The de-identifier", resolver, all_detectors)

    for name in names:
        raw_output = SpanResolver(Fusion("union", [name]), settles_boundaries=False, keeps_consistent=False)
        yield Variant(f"{name} alone", raw_output, {name: name})

    for method in ("majority", "union"):
        if method != resolver.fusion.method:
            yield Variant(f"Fused by {method}", replace(uncalibrated, fusion=Fusion(method, names)), all_detectors)
    if resolver.fusion.method != "svm":
        yield with_new_fusion("Fused by svm", all_detectors)

    if len(names) > 1:
        for removed in names:
            yield with_new_fusion(f"Without {removed}", _sources_without(removed, names))
    if "seq2seq" in names:
        yield with_new_fusion("Without retrieved examples", all_detectors | {"seq2seq": _SEQ2SEQ_WITHOUT_EXAMPLES})
    yield Variant("Without consistency", replace(uncalibrated, keeps_consistent=False), all_detectors)
    yield Variant("Without boundary rules", replace(uncalibrated, settles_boundaries=False), all_detectors)


def _sources_without(removed: str, names: Sequence[str]) -> dict[str, str]:
    sources = {name: name for name in names if name != removed}
    # The BiLSTM takes the gazetteer's matches as input, so it must lose them too.
    if removed == "gazetteer" and "bilstm" in sources:
        sources["bilstm"] = _BILSTM_WITHOUT_GAZETTEER
    return sources
