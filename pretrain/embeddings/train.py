"""The `train-embedder` stage: train an encoder contrastively on unlabelled notes."""

from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from corpus.store import Corpus
from pretrain.ancestry import history_of, lineage_of
from pretrain.data.split import Split, split_pieces
from pretrain.distributed.ddp import DdpEngine
from pretrain.distributed.engine import parameter_groups
from pretrain.distributed.precision import precision_to_resume_in, resolve_precision
from pretrain.distributed.state import DistributedState, init_distributed
from pretrain.distributed.work_sharing import run_on_main_process
from pretrain.embeddings.card import embedder_card
from pretrain.embeddings.folder import EmbedderFolder, write_modules
from pretrain.embeddings.objective import ContrastiveObjective
from pretrain.embeddings.pairs import Cropper, NoteStore, PairSampler
from pretrain.embeddings.pooling import PooledEncoder
from pretrain.embeddings.settings import EmbedderSettings
from pretrain.embeddings.trainer import EmbedderTrainer
from pretrain.history import Cohort, History, TokenSource
from pretrain.lineage import TRAINED_MARK, TrainingRun
from pretrain.modeling.loading import load_config, save_model
from pretrain.runs import IN_PLACE_FILES, run_id
from pretrain.settings import PretrainSettings
from pretrain.training.checkpoints import Checkpoint, Checkpoints
from pretrain.training.metrics import EVENT_FILES
from runkit.errors import UserError
from runkit.files import AnyPath, write_json
from runkit.manifest import StageKind, link_to
from runkit.progress import say, warn
from runkit.stage import Stage, check_inputs_survive, open_stage
from tokenization.aligner import Aligner
from tokenization.settings import DEFAULT_MODEL

EMBEDDER = StageKind(
    "train-embedder",
    format_version=1,
    outputs=("model", "report.json", "tensorboard", *IN_PLACE_FILES),
    in_place=(*IN_PLACE_FILES, EVENT_FILES),
)
_MAX_LENGTH = 512
_MAX_HELDOUT_CHARACTERS = 500_000


def train_embedder(
    corpus: AnyPath,
    out: AnyPath,
    model: AnyPath = DEFAULT_MODEL,
    settings: EmbedderSettings | None = None,
    *,
    overwrite: bool = False,
) -> Path:
    """Train a note embedder on a corpus, without labelled pairs.

    Calling it again resumes from the newest checkpoint, or does nothing if the run is complete.

    Args:
        corpus: A folder that `build_corpus` wrote.
        out: The output folder.
        model: The encoder to start from: a Hub name, a model folder, the output of `pretrain_mlm`, or a
            sentence-transformers model.
        settings: The batch size, the number of steps and the other flags of `bingli train-embedder`.
        overwrite: Start again if `out` holds a run with other inputs or settings.

    Returns:
        `out`. The embedder is the sentence-transformers folder `out / "model"`.

    Raises:
        UserError: An input or a setting is invalid, or training diverged.
        Interrupted: A signal stopped the run, after a checkpoint was saved.

    Example:
        >>> out = bingli.train_embedder("corpus", "embedder", settings=bingli.EmbedderSettings(layers=3))
        >>> vector = bingli.Embedder.load(out).embed("头晕三天")
    """
    settings = settings or EmbedderSettings()
    out = Path(out)
    documents, base = Corpus(Path(corpus)), EmbedderBase.open(model, settings)
    check_inputs_survive([base.folder.encoder.path], out, EMBEDDER)
    fingerprints = {"corpus": documents.fingerprint, "base model": base.folder.encoder.fingerprint()}

    with init_distributed() as distributed:
        # Only the main process writes to `out`. On the others, `stage` is None.
        opened_stage = open_stage(out, EMBEDDER, settings, fingerprints, overwrite)
        with opened_stage if distributed.is_main_process else nullcontext() as stage:
            if not distributed.broadcast_object(stage and stage.complete):
                run = _Run(documents, base, settings, fingerprints, out)
                run.train(stage, distributed)
    return out


@dataclass(frozen=True)
class EmbedderBase:
    """The model that training starts from, checked but without its weights."""

    folder: EmbedderFolder
    config: Any
    tokenizer: Any
    max_length: int

    @classmethod
    def open(cls, model: AnyPath, settings: EmbedderSettings) -> Self:
        folder = EmbedderFolder.find(model)
        name = folder.encoder.name
        if folder.dense_folders or folder.prompts:
            warn(f"the embedder starts from the encoder of {name}, without its dense layers or prompts")
        tokenizer = folder.load_tokenizer()
        max_length = min(folder.max_length(tokenizer), _MAX_LENGTH)
        if settings.crop_length + 2 > max_length:
            raise UserError(f"{name} takes at most {max_length} tokens. Lower --crop-length to {max_length - 2}.")
        resolve_precision(settings.precision)
        config = load_config(folder.encoder, settings)
        config.update({TRAINED_MARK: True})
        return cls(folder, config, tokenizer, max_length)


@dataclass(frozen=True)
class _Run:
    """The checked inputs of one run."""

    corpus: Corpus
    base: EmbedderBase
    settings: EmbedderSettings
    fingerprints: dict[str, str]
    out: Path

    def train(self, stage: Stage | None, distributed: DistributedState) -> None:
        scratch, resume_from, history = run_on_main_process(distributed, partial(self._prepare, stage))
        if not scratch.is_dir():
            raise UserError(f"This node cannot see {self.out}. Put --out on a disk that all nodes share.")
        store = NoteStore.open(self.corpus, scratch)
        split = split_pieces(store, self._split_settings, history.patients)
        trainer = self._build_trainer(store, split, Checkpoints(scratch / "saved", 1), resume_from, distributed)
        if stage:
            stage.mark_in_progress()
            (history | self._own_history(store, split)).save(self.out)
        distributed.barrier()
        tokens_seen = trainer.train(self.out, resume_from)
        if stage:
            self._publish(stage, trainer, split, tokens_seen)

    @property
    def _split_settings(self) -> PretrainSettings:
        return PretrainSettings(heldout_share=self.settings.heldout_share, heldout_tokens=_MAX_HELDOUT_CHARACTERS)

    @property
    def _id(self) -> str:
        return run_id(self.fingerprints | {"tokens": self.corpus.fingerprint}, self._split_settings)

    def _prepare(self, stage: Stage | None) -> tuple[Path, Checkpoint | None, History]:
        """Unpack the notes. Return the scratch folder, the checkpoint to resume from and the history to continue."""
        assert stage, "only the main process calls this"
        NoteStore.write(self.corpus, stage.scratch)
        checkpoint = Checkpoints(stage.scratch / "saved", 1).load_latest()
        history = History.read(self.out) if checkpoint else None
        return stage.scratch, checkpoint, history or history_of(self.base.folder.encoder)

    def _own_history(self, store: NoteStore, split: Split) -> History:
        corpus = self.corpus
        source = TokenSource(corpus.fingerprint, corpus.folder, corpus.fingerprint, corpus.folder, corpus.surrogate_key)
        cohort = Cohort(corpus.fingerprint, np.unique(store.groups[split.train]))
        return History(frozenset([self._id]), (source,), split.patients, (cohort,))

    def _build_trainer(
        self,
        store: NoteStore,
        split: Split,
        checkpoints: Checkpoints,
        resume_from: Checkpoint | None,
        distributed: DistributedState,
    ) -> EmbedderTrainer:
        settings, tokenizer = self.settings, self.base.tokenizer
        if len(set(store.groups[split.train].tolist())) < 2:
            raise UserError(f"{self.corpus.folder} has too few patients to train an embedder on. Add more notes.")
        sampler = PairSampler(store, split.train, Cropper(Aligner(tokenizer), settings.crop_length), settings)
        if 2 * sampler.batch_size < distributed.world_size:
            raise UserError(f"{sampler.batch_size} pairs are too few for {distributed.world_size} processes.")

        precision: str = settings.precision
        if resume_from:
            precision = precision_to_resume_in(precision, resume_from.notes["precision"])
        precision = distributed.broadcast_object(resolve_precision(precision))
        encoder = PooledEncoder.load(self.base.folder, self.base.config, tokenizer).train()
        if settings.activation_checkpointing:
            encoder.enable_activation_checkpointing()
        objective = ContrastiveObjective(encoder, settings.temperature, distributed)
        groups = parameter_groups(objective.parameters(), settings.weight_decay)
        engine_settings = settings.model_copy(update={"precision": precision})
        engine = DdpEngine(objective, groups, engine_settings, world_size=distributed.world_size)
        say(
            f"train-embedder: {settings.max_steps:,} steps of {sampler.batch_size} pairs from {len(split.train):,} "
            f"notes; {distributed.world_size} x {engine.device.type}, {precision}"
        )
        return EmbedderTrainer(settings, distributed, engine, encoder, sampler, checkpoints)

    def _publish(self, stage: Stage, trainer: EmbedderTrainer, split: Split, tokens_seen: int) -> None:
        base_model, folder = self.base.folder.encoder, stage.draft / "model"
        save_model(trainer.encoder.model, self.base.tokenizer, folder)
        write_modules(folder, self.base.folder, self.base.config.hidden_size, self.base.max_length)
        own_run = TrainingRun(
            stage=EMBEDDER.name,
            id=self._id,
            corpus_fingerprint=self.corpus.fingerprint,
            surrogates=bool(self.corpus.surrogate_key),
            tokens_seen=tokens_seen,
        )
        lineage = lineage_of(base_model).followed_by(own_run)
        lineage.save(folder)
        (folder / "README.md").write_text(embedder_card(lineage, self.settings), encoding="utf-8")
        report = {
            "base_model": base_model.name,
            "corpus_fingerprint": self.corpus.fingerprint,
            "steps": self.settings.max_steps,
            "tokens": tokens_seen,
            "training_notes": len(split.train),
            "heldout_notes": len(split.heldout),
            "precision": trainer.engine.precision,
            "processes": trainer.distributed.world_size,
        }
        write_json(stage.draft / "report.json", report)
        # `audit` follows these links.
        base_link = None if base_model.is_from_hub else link_to(base_model.path, self.out)
        stage.publish(corpus=link_to(self.corpus.folder, self.out), base=base_link)
