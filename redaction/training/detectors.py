"""Train the chosen detectors. Each finished step is kept in the scratch folder, so a stopped run goes on from it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from shutil import rmtree
from typing import cast

from corpus.document import Document
from redaction.deidentifier import read_description
from redaction.detection.detectors.plugin import PluginDetector, check_plugin_names, is_plugin
from redaction.detection.detectors.rule_book import shipped_rules
from redaction.detection.detectors.rules import RuleDetector
from redaction.detection.detectors.tagger import TaggerDetector
from redaction.detection.ensemble import DetectorEnsemble, load_detector
from redaction.detection.findings import Detector
from redaction.settings import FitSettings
from redaction.training import encoder
from redaction.training.data import TrainingData, leading
from runkit.errors import UserError
from runkit.progress import say
from tagging.settings import FinetuneSettings
from tagging.training.plan import TrainingPlan
from tokenization.settings import DEFAULT_MODEL

_DEFAULT_MODELS = {"zh": DEFAULT_MODEL, "en": "dslim/bert-base-NER"}
_WATCHED_TOKENS = 3_000


def check_models(material: TrainingData) -> dict[str, str]:
    """Their fingerprints. A model that will not do is refused before any training."""
    settings, inputs = material.settings, {}
    new = {"tagger", "bilstm", "seq2seq"}.intersection(settings.detectors) - _started(settings).keys()
    if new and not material.labelled and not material.uses_generator:
        raise UserError("Without the generator and without --train, there is nothing to learn from. Give --train.")
    if "seq2seq" in new:
        from redaction.training.lora import checked_seq2seq

        inputs["seq2seq model"] = checked_seq2seq(material).fingerprint()
    if "tagger" in new:
        chosen = FinetuneSettings(layers=settings.layers, allow_pickle=settings.allow_pickle)
        plan = TrainingPlan.from_settings(_model(material), chosen)
        if not plan.base:
            raise UserError("--model names the tagger's encoder. Train other kinds with `finetune`, and give --tagger.")
        inputs |= plan.inputs()
    return inputs


def create_plugins(settings: FitSettings) -> dict[str, PluginDetector]:
    """Construct the requested plug-ins. One that is in the `--start` de-identifier is loaded from there."""
    check_plugin_names(settings.detectors)
    plugins = {}
    for kind in filter(is_plugin, settings.detectors):
        folder = _started(settings).get(kind)
        detector = load_detector(folder.parent, kind, kind) if folder else PluginDetector.create(kind)
        plugins[kind] = cast(PluginDetector, detector)
    return plugins


@dataclass
class Trainer:
    material: TrainingData
    dev: Sequence[Document]
    scratch: Path
    # Where the encoder tagger last came to rest.
    _tagger: Path | None = None

    def ensemble(self, given: Sequence[TaggerDetector], plugins: dict[str, PluginDetector]) -> DetectorEnsemble:
        settings, untrained = self.material.settings, DetectorEnsemble.untrained().detectors
        detectors: dict[str, Detector] = dict(plugins)
        if "tagger" in settings.detectors:
            detectors["tagger"] = self._encoder()
        detectors |= {f"tagger-{number}": each for number, each in enumerate(given, 2)}
        for name, learn in (("seq2seq", self._seq2seq), ("bilstm", self._bilstm)):
            if name in settings.detectors:
                folder = _started(settings).get(name) or self._step(name, learn)
                detectors[name] = load_detector(folder.parent, folder.name, name)
        for name in untrained.keys() & _started(settings).keys():
            untrained[name] = load_detector(_started(settings)[name].parent, name, name)
        detectors |= {name: each for name, each in untrained.items() if name in settings.detectors}
        return DetectorEnsemble(detectors).extended(settings)

    def adapted(self, agreed: Sequence[Document]) -> TaggerDetector:
        """Mixes in half as much labelled text as agreed text, so that it is not forgotten."""
        room, before = sum(len(note.text) for note in agreed) // 2, self._tagger or Path()
        labelled = leading(self.material.labelled, room)
        material = replace(self.material, labelled=[*agreed, *labelled])
        return TaggerDetector.load(
            self._step("adapted", lambda work: encoder.learn_agreed(before, material, self._watched(), work))
        )

    def _encoder(self) -> TaggerDetector:
        material, model, watched = self.material, _model(self.material), self._watched()
        folder = _started(material.settings).get("tagger")
        if not folder and material.uses_generator:
            folder = self._step("generated", lambda work: encoder.learn_generated(model, material, watched, work))
        if material.labelled:
            first = folder
            folder = self._step(
                "labelled", lambda work: encoder.learn_labelled(first or model, not first, material, watched, work)
            )
        self._tagger = folder
        return TaggerDetector.load(folder or Path())

    def _bilstm(self, work: Path) -> Detector:
        from redaction.training.recurrent import learn_bilstm

        return learn_bilstm(self.material, self._watched(), work)

    def _seq2seq(self, _work: Path) -> Detector:
        from redaction.training.lora import learn_seq2seq

        return learn_seq2seq(self.material, RuleDetector(shipped_rules()))

    def _watched(self) -> list[Document]:
        """A few notes that show how training goes. They choose nothing."""
        room = self.material.in_characters(min(_WATCHED_TOKENS, self.material.settings.generated))
        notes = self.dev or self.material.generated("watched", room)
        return leading(notes, room) or list(notes[:1])

    def _step(self, name: str, learn: Callable[[Path], Detector]) -> Path:
        done, work = self.scratch / name, self.scratch / f"{name}-work"
        if not done.is_dir():
            say(f"fit: {_STEPS[name]}")
            work.mkdir(exist_ok=True)
            learn(work).save(work / "result")
            (work / "result").rename(done)
            rmtree(work)
        return done


_STEPS = {
    "generated": "the tagger learns from made-up notes",
    "labelled": "the tagger learns from the labelled notes",
    "adapted": "the tagger learns from the unlabelled notes where the detectors agree",
    "bilstm": "the BiLSTM-CRF learns",
    "seq2seq": "the seq2seq model learns",
}


def _model(material: TrainingData) -> str:
    return material.settings.model or _DEFAULT_MODELS[material.language]


def _started(settings: FitSettings) -> dict[str, Path]:
    return (
        {name: settings.start / name for name in read_description(settings.start)["detectors"]}
        if settings.start
        else {}
    )
