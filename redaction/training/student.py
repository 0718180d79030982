"""Train the student of `distill`: a pruned copy of a de-identifier's tagger, stored in int8."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from corpus.annotations.inputs import notes_fingerprint
from corpus.document import Document
from pretrain.lineage import Lineage, TrainingRun
from pretrain.modeling.pruning import PrunedShape, can_prune
from redaction.settings import DistillSettings, FitSettings
from redaction.training.data import TrainingData, count_characters, take_first_characters
from runkit.errors import UserError
from tagging.models.quantised import QuantisedTokenClassifier
from tagging.models.transformer import TransformerTokenClassifier
from tagging.settings import FinetuneSettings
from tagging.tagger import Tagger
from tagging.training.distillation import StudentTokenClassifier
from tagging.training.loop import FinetuningTrainer
from tokenization.hub import find_model

# A quarter of the teacher's weights, outside the embeddings.
_LAYER_SHARE = 1 / 2
_HEAD_SHARE = 2 / 3
_NEURON_SHARE = 0.375
_PRUNING_SAMPLE_TOKENS = 16_000
_EPOCHS = 8
_BATCH_SIZE = 6
_LEARNING_RATE = 2e-4
_WARMUP_SHARE = 0.04
# The user's notes take at most this share of an epoch. Fewer are repeated, in another style each time.
_MAX_UNLABELLED_SHARE = 0.4
_MAX_MONITORING_TOKENS = 3_000


@dataclass(frozen=True)
class StudentTrainer:
    """Trains a student of the tagger in `folder`, which is loaded as `teacher`."""

    folder: Path
    teacher: Tagger
    language: str
    settings: DistillSettings

    def __post_init__(self) -> None:
        model = self.teacher.model
        if model.kind == "onnx":
            raise UserError(f"{self.folder} is already in int8. Give the output folder of `bingli fit`.")
        if not isinstance(model, TransformerTokenClassifier) or not can_prune(model.model.config):
            raise UserError(
                f"{self.folder} is not a BERT or a RoBERTa, so it cannot be distilled. `bingli export --onnx` can "
                "still make it faster."
            )

    @property
    def data(self) -> TrainingData:
        # Another seed than the teacher's, so that the student sees notes that the teacher was not trained on.
        return TrainingData(FitSettings(seed=self.settings.seed), self.language)

    def train(self, pseudo_labelled: Sequence[Document], scratch: Path) -> Tagger:
        """Train on synthetic notes and on `pseudo_labelled`. An interrupted run resumes from `scratch`."""
        source = self.teacher.model
        assert isinstance(source, TransformerTokenClassifier)
        # On a CPU, the teacher takes most of the time.
        teacher = QuantisedTokenClassifier.from_model(source) if source.device.type == "cpu" else source

        def notes_of_epoch(epoch: int) -> list[Document]:
            return self._prepare(self._mix_notes(pseudo_labelled, epoch))

        first_notes = notes_of_epoch(1)
        sample = self._sample(first_notes[::3], _PRUNING_SAMPLE_TOKENS)
        num_layers = max(round(_LAYER_SHARE * source.model.config.num_hidden_layers), 1)
        shape = PrunedShape(num_layers, _HEAD_SHARE, _NEURON_SHARE)
        student = StudentTokenClassifier.from_tagger(source, teacher, shape, [note.text for note in sample])

        watched = self._prepare(self.data.generate("distill watched", self._characters(_MAX_MONITORING_TOKENS)))
        settings = self._finetune_settings()
        trainer = FinetuningTrainer(settings, student, find_model(self.folder), notes_of_epoch, watched, scratch)
        # `run` is a generator. It trains `student` in place before it yields.
        next(trainer.run([settings.average_last]))

        lineage = self.teacher.lineage or Lineage(base_model="the teacher", is_traced=False)
        own_run = TrainingRun(stage="distill", corpus_fingerprint=notes_fingerprint(first_notes))
        quantised = QuantisedTokenClassifier.from_model(student)
        return Tagger(quantised, lineage.followed_by(own_run), self.teacher.preprocessing, self.teacher.languages)

    def _mix_notes(self, pseudo_labelled: Sequence[Document], epoch: int) -> list[Document]:
        """Return one epoch: the next of the user's notes, restyled, and new synthetic ones."""
        size = self._characters(self.settings.tokens) // _EPOCHS
        start = (epoch - 1) * len(pseudo_labelled) // _EPOCHS
        in_turn = [*pseudo_labelled[start:], *pseudo_labelled[:start]]
        own_notes = take_first_characters(in_turn, round(_MAX_UNLABELLED_SHARE * size))
        synthetic = self.data.generate(f"distill {epoch}", size - count_characters(own_notes))
        return self.data.restyle(own_notes, f"distill {epoch}") + synthetic

    def _prepare(self, notes: Sequence[Document]) -> list[Document]:
        """Preprocess notes as the teacher does, and drop the spans of types that it has no tags for."""
        types = self.teacher.types
        notes = [replace(note, spans=tuple(span for span in note.spans if span.type in types)) for note in notes]
        return self.teacher.preprocessing.apply(notes)

    def _sample(self, notes: Sequence[Document], num_tokens: int) -> Sequence[Document]:
        return take_first_characters(notes, self._characters(num_tokens)) or notes[:1]

    def _characters(self, num_tokens: int) -> int:
        return self.data.tokens_to_characters(min(num_tokens, self.settings.tokens))

    def _finetune_settings(self) -> FinetuneSettings:
        settings = FinetuneSettings(
            seed=self.settings.seed,
            precision=self.settings.precision,
            epochs=_EPOCHS,
            batch_size=_BATCH_SIZE,
            learning_rate=_LEARNING_RATE,
            warmup_share=_WARMUP_SHARE,
            average_last=1 / _EPOCHS,
        )
        return settings.resolved("transformer")
