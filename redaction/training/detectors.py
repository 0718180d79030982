"""Check and train the detectors that `fit` was asked for."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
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
from redaction.training.data import TrainingData, count_characters, take_first_characters
from runkit.errors import UserError
from runkit.files import read_json
from runkit.progress import say
from tagging.settings import FinetuneSettings
from tagging.training.plan import TrainingPlan
from tokenization.settings import DEFAULT_MODEL

_DEFAULT_ENCODERS = {"zh": DEFAULT_MODEL, "en": "FacebookAI/roberta-base"}
_TRAINED_KINDS = {"tagger", "bilstm", "seq2seq"}
_MAX_MONITORING_TOKENS = 2_000

# The training steps, by the name of their folder.
_STEP_MESSAGES = {
    "generated": "training the tagger on synthetic notes",
    "labelled": "training the tagger on the labelled notes",
    "adapted": "training the tagger on the unlabelled notes where the detectors agree",
    "bilstm": "training the BiLSTM-CRF",
    "seq2seq": "training the seq2seq model",
}


def check_models(data: TrainingData) -> dict[str, str]:
    """Refuse an unsuitable pretrained model before any training starts. Return the models' fingerprints."""
    settings = data.settings
    new_kinds = _TRAINED_KINDS.intersection(settings.detectors) - _start_folders(settings).keys()
    if new_kinds and not data.labelled and not data.uses_generator:
        raise UserError("With --without generator and no --train, there is nothing to learn from. Give --train.")
    start_tagger = _start_folders(settings).get("tagger")
    trains_further = data.labelled or settings.unlabelled
    if start_tagger and trains_further and read_json(start_tagger / "tagger.json").get("kind") == "onnx":
        raise UserError(
            f"The tagger of {settings.start} is in int8, and cannot be trained further. Give its teacher, or the "
            "de-identifier that it was exported from, as --start."
        )
    fingerprints = {}
    if "seq2seq" in new_kinds:
        from redaction.training.lora import find_seq2seq_model

        fingerprints["seq2seq model"] = find_seq2seq_model(data).fingerprint()
    if "tagger" in new_kinds:
        finetune_settings = FinetuneSettings(layers=settings.layers, allow_pickle=settings.allow_pickle)
        plan = TrainingPlan.from_settings(_encoder_name(data), finetune_settings)
        if not plan.base:
            raise UserError(
                "--model must be a pretrained encoder. To use another kind of tagger, train it with `finetune` and "
                "give it as --tagger."
            )
        fingerprints |= plan.inputs()
    return fingerprints


def create_plugins(settings: FitSettings) -> dict[str, PluginDetector]:
    """Construct the requested plug-ins. One that is in the `--start` de-identifier is loaded from there."""
    check_plugin_names(settings.detectors)
    start_folders = _start_folders(settings)
    plugins = {}
    for kind in filter(is_plugin, settings.detectors):
        if kind in start_folders:
            plugins[kind] = cast(PluginDetector, _load(start_folders[kind]))
        else:
            plugins[kind] = PluginDetector.create(kind)
    return plugins


class DetectorTrainer:
    """Trains the detectors in steps. Each finished step is saved in `scratch`, so an interrupted run resumes."""

    def __init__(self, data: TrainingData, dev: Sequence[Document], scratch: Path) -> None:
        self._data = data
        self._scratch = scratch
        self._start_folders = _start_folders(data.settings)
        self._monitoring_notes = _choose_monitoring_notes(data, dev)
        # The latest version of the encoder tagger. Each of its training steps continues from here.
        self._tagger_folder = self._start_folders.get("tagger")

    def train_ensemble(
        self, extra_taggers: Sequence[TaggerDetector], plugins: dict[str, PluginDetector]
    ) -> DetectorEnsemble:
        """Train or load every requested detector. They are added in order of trust."""
        settings = self._data.settings
        detectors: dict[str, Detector] = dict(plugins)
        if "tagger" in settings.detectors:
            detectors["tagger"] = self._train_tagger()
        for number, tagger in enumerate(extra_taggers, 2):
            detectors[f"tagger-{number}"] = tagger
        for kind, train in (("seq2seq", self._train_seq2seq), ("bilstm", self._train_bilstm)):
            if kind in settings.detectors:
                detectors[kind] = _load(self._start_folders.get(kind) or self._run_step(kind, train))
        for kind, built_in in DetectorEnsemble.untrained().detectors.items():
            if kind in settings.detectors:
                detectors[kind] = _load(self._start_folders[kind]) if kind in self._start_folders else built_in
        return DetectorEnsemble(detectors).with_hospital_lists(settings)

    def adapt_tagger(self, pseudo_labelled: Sequence[Document]) -> TaggerDetector:
        """Continue training the tagger on pseudo-labelled passages. Call this after `train_ensemble`.

        Half as much labelled text is mixed in, so that the tagger does not forget it.
        """
        labelled = take_first_characters(self._data.labelled, count_characters(pseudo_labelled) // 2)
        data = replace(self._data, labelled=[*pseudo_labelled, *labelled])
        self._run_tagger_step("adapted", encoder.train_on_pseudo_labels, data)
        return self._load_tagger()

    def _train_tagger(self) -> TaggerDetector:
        if self._tagger_folder is None and self._data.uses_generator:
            self._run_tagger_step("generated", encoder.train_on_synthetic, self._data)
        if self._data.labelled:
            train = partial(encoder.train_on_labelled, is_first_step=self._tagger_folder is None)
            self._run_tagger_step("labelled", train, self._data)
        return self._load_tagger()

    def _run_tagger_step(self, name: str, train: Callable[..., TaggerDetector], data: TrainingData) -> None:
        model = self._tagger_folder or _encoder_name(data)
        self._tagger_folder = self._run_step(name, partial(train, model, data, self._monitoring_notes))

    def _load_tagger(self) -> TaggerDetector:
        assert self._tagger_folder, "`check_models` refuses a run that has nothing to train the tagger on"
        return TaggerDetector.load(self._tagger_folder)

    def _train_bilstm(self, work_folder: Path) -> Detector:
        from redaction.training.bilstm import train_bilstm

        return train_bilstm(self._data, self._monitoring_notes, work_folder)

    def _train_seq2seq(self, _work_folder: Path) -> Detector:
        from redaction.training.lora import train_seq2seq

        return train_seq2seq(self._data, RuleDetector(shipped_rules()))

    def _run_step(self, name: str, train: Callable[[Path], Detector]) -> Path:
        """Run `train(work_folder)` unless its result is already saved. Return the folder of that result."""
        result_folder = self._scratch / name
        if not result_folder.is_dir():
            say(f"fit: {_STEP_MESSAGES[name]}")
            work_folder = self._scratch / f"{name}-work"
            work_folder.mkdir(exist_ok=True)
            train(work_folder).save(work_folder / "result")
            (work_folder / "result").rename(result_folder)
            rmtree(work_folder)
        return result_folder


def _choose_monitoring_notes(data: TrainingData, dev: Sequence[Document]) -> list[Document]:
    """Return a few notes whose score shows the progress of training. They do not select a checkpoint."""
    max_characters = data.tokens_to_characters(min(_MAX_MONITORING_TOKENS, data.settings.generated))
    notes = dev or data.generate("watched", max_characters)
    return take_first_characters(notes, max_characters) or list(notes[:1])


def _encoder_name(data: TrainingData) -> str:
    return data.settings.model or _DEFAULT_ENCODERS[data.language]


def _start_folders(settings: FitSettings) -> dict[str, Path]:
    """Return the folder of each detector in the `--start` de-identifier, by name."""
    if not settings.start:
        return {}
    return {name: settings.start / name for name in read_description(settings.start)["detectors"]}


def _load(folder: Path) -> Detector:
    """Load a detector whose folder is named after its kind."""
    return load_detector(folder.parent, folder.name, kind=folder.name)
