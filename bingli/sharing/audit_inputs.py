"""Find what an audit needs: the notes of a run and of each of its ancestors, and the original base model.

The run's own inputs must be there. Whatever is missing of an ancestor is a gap, which makes the audit incomplete.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from bingli.sharing.settings import AuditSettings
from corpus.store import Corpus, find_corpus
from pretrain.ancestry import find_local_model, find_parent, history_of, history_of_run, lineage_of
from pretrain.embeddings.folder import is_embedder
from pretrain.embeddings.settings import EmbedderSettings
from pretrain.embeddings.train import EMBEDDER
from pretrain.history import History
from pretrain.lineage import Lineage
from pretrain.runs import PRETRAIN, PretrainRun
from runkit.errors import UserError
from runkit.manifest import find_link, follow_link, open_finished, was_written_by
from tokenization.hub import ModelFolder, find_model, resolve_length
from tokenization.shards import TokenStore

# The folders in the --out of `run` that an audit may need.
_RUN_FOLDERS = ("pretrain", "tokens", "corpus", "planted", "surrogates")


@dataclass(frozen=True)
class AuditedCorpus:
    """A corpus that was trained on. `original` has the real identifiers, and differs only if `redact` wrote it."""

    training: Corpus
    original: Corpus

    @property
    def is_deidentified(self) -> bool:
        return self.training is not self.original


@dataclass(frozen=True)
class AuditedRun:
    """The finished run of `pretrain` or `train-embedder` whose patients are tested."""

    run: PretrainRun
    model: ModelFolder
    corpus: AuditedCorpus
    # The folder of the tokens or the notes that it read, and their fingerprint.
    text_folder: Path
    text_fingerprint: str
    tokenizer_folder: Path
    max_length: int
    # None unless it trained an embedder.
    embedder_settings: EmbedderSettings | None = None

    @classmethod
    def open(cls, folder: Path, settings: AuditSettings) -> Self:
        if not was_written_by(folder, EMBEDDER):
            run = PretrainRun(folder, open_finished(folder, PRETRAIN))
            store = _open_tokens(run, settings.tokens)
            corpus = _find_own_corpus(store.corpus_fingerprint, store.corpus_folder, settings.corpus)
            model = find_model(folder)
            return cls(run, model, corpus, store.folder, store.fingerprint, store.tokenizer_folder, store.max_length)

        run = PretrainRun(folder, open_finished(folder, EMBEDDER))
        model, fingerprint = find_model(folder), run.manifest["inputs"]["corpus"]
        corpus = _find_own_corpus(fingerprint, find_link(folder, run.manifest, "corpus"), settings.corpus)
        training = EmbedderSettings(**run.manifest["settings"])
        max_length = resolve_length(None, model)
        return cls(run, model, corpus, corpus.training.folder, fingerprint, model.path, max_length, training)


@dataclass(frozen=True)
class AuditInputs:
    """The inputs of an audit, checked against the fingerprints that the runs recorded."""

    run: AuditedRun
    # The corpora of earlier runs, and the replayed ones.
    other_corpora: list[AuditedCorpus]
    history: History
    # None if it is gone along with the earlier runs, so that nothing can be measured.
    base_model: ModelFolder | None
    # For an embedder, the model whose MLM head it borrows.
    head_model: ModelFolder | None
    # One phrase for each thing that the audit cannot cover. None holds a path.
    gaps: list[str]

    @classmethod
    def find(cls, model: ModelFolder, run_folder: Path, settings: AuditSettings) -> Self:
        """Follow the links from the folder of the run whose patients `model` is to be tested on."""
        audited = AuditedRun.open(run_folder, settings)
        moved = [audited.text_folder, *_moved_folders(settings)]
        lineage = _choose_lineage(model, audited.model, moved)
        histories = [*_moved_histories(lineage, moved), history_of(model, moved), history_of(audited.model, moved)]
        history = History.merged(histories)
        corpus_folders = [source.corpus_folder for found in histories for source in found.sources]
        other_corpora, gaps = _find_other_corpora(lineage, history, audited.corpus, [*moved, *corpus_folders])

        base_model = _find_original_base(lineage, [*(found.base_folder for found in histories), *moved], settings.base)
        if base_model is None:
            base_model = _find_direct_base(audited.run, lineage, moved)
            gaps.append("the original base model was not found")

        head_model = None
        if is_embedder(model.path):
            head_model = find_parent(audited.run, moved) or base_model
            if not _has_last_mlm_head(head_model, lineage):
                gaps.append("the checkpoint that the embedder started from was not found")
        return cls(audited, other_corpora, history, base_model, head_model, gaps)

    def ancestry_fingerprint(self) -> str:
        """Identify what the audit covers besides the run itself. It is empty for a single run from a base model."""
        parts = [*(corpus.training.fingerprint for corpus in self.other_corpora), *self.gaps]
        if parts or len(self.history.run_ids) > 1:
            parts += [self.base_model.fingerprint() if self.base_model else "", *sorted(self.history.run_ids)]
        return " ".join(parts)


def _open_tokens(run: PretrainRun, given_tokens: Path | None) -> TokenStore:
    tokens = given_tokens or follow_link(run.folder, run.manifest, "tokens", "--tokens")
    store = TokenStore(tokens)
    if store.fingerprint != run.manifest["inputs"]["tokens"]:
        raise UserError(f"{run.folder} was not trained on the tokens in {tokens}. Give the right folder with --tokens.")
    return store


def _find_own_corpus(fingerprint: str, recorded_folder: Path | None, given_corpus: Path | None) -> AuditedCorpus:
    """Return the corpus that the run read. --corpus may name either it or, if it is de-identified, its original."""
    given = Corpus(given_corpus) if given_corpus else None
    if given and given.fingerprint == fingerprint:
        training, given = given, None
    elif recorded_folder:
        training = Corpus(recorded_folder)
    else:
        raise UserError("The corpus that the model was trained on cannot be found. Give its location with --corpus.")
    if training.fingerprint != fingerprint:
        raise UserError(
            f"{training.folder} has changed since it was trained on. Give an unchanged copy of it with --corpus."
        )
    if not training.surrogate_key:
        return AuditedCorpus(training, training)

    original = given or Corpus(follow_link(training.folder, training.manifest, "original", "--corpus"))
    if original.fingerprint != training.manifest["inputs"]["notes"]:
        raise UserError(
            f"{training.folder} is not a de-identified copy of {original.folder}. Give its original with --corpus."
        )
    return AuditedCorpus(training, original)


def _moved_folders(settings: AuditSettings) -> list[Path]:
    """Return the folders to search for an ancestor's inputs. --base may name the run's parent."""
    for folder in settings.ancestor:
        if not folder.is_dir():
            raise UserError(f"{folder} is not a folder. Check the path of --ancestor.")
    given = [*settings.ancestor, *([Path(settings.base)] if settings.base else [])]
    return [path for folder in given for path in (folder, *(folder / name for name in _RUN_FOLDERS)) if path.is_dir()]


def _choose_lineage(model: ModelFolder, run_model: ModelFolder, moved: list[Path]) -> Lineage:
    """Return the lineage that the audit must cover: the model's own, unless the model is the run's or a base model."""
    lineage = lineage_of(model, moved)
    if lineage.is_base_model or model.fingerprint() == run_model.fingerprint():
        return lineage_of(run_model, moved)
    return lineage


def _has_last_mlm_head(model: ModelFolder | None, lineage: Lineage) -> bool:
    """Return whether `model` comes straight from the last `pretrain` run in `lineage`, if there is any."""
    pretraining_runs = [run for run in lineage.runs if run.stage == PRETRAIN.name]
    if not pretraining_runs:
        return True
    return model is not None and lineage_of(model).runs[-1:] == (pretraining_runs[-1],)


def _moved_histories(lineage: Lineage, moved: list[Path]) -> list[History]:
    ancestor_ids = {run.id for run in lineage.runs}
    runs = filter(None, map(PretrainRun.open, moved))
    return [history_of_run(run, moved) for run in runs if run.id in ancestor_ids]


def _find_other_corpora(
    lineage: Lineage, history: History, own: AuditedCorpus, folders: list[Path | None]
) -> tuple[list[AuditedCorpus], list[str]]:
    """Return the corpora besides `own`, and the gaps in them."""
    gaps = [] if lineage.is_traced else ["an ancestor cannot be traced"]
    for number, run in enumerate(lineage.runs, 1):
        if run.id not in history.run_ids:
            gaps.append(f"the patients of run {number} of the lineage are not known")

    corpora = []
    recorded_folders = {source.corpus_fingerprint: source.corpus_folder for source in history.sources}
    recorded_folders.pop(own.training.fingerprint, None)
    for fingerprint, folder in recorded_folders.items():
        if corpus := _find_with_original(fingerprint, [folder, *folders]):
            corpora.append(corpus)
        else:
            gaps.append(f"the notes of corpus {fingerprint[:8]} are not available")
    return corpora, gaps


def _find_with_original(fingerprint: str, folders: list[Path | None]) -> AuditedCorpus | None:
    training = find_corpus(fingerprint, folders)
    if training is None:
        return None
    if not training.surrogate_key:
        return AuditedCorpus(training, training)
    linked = find_link(training.folder, training.manifest, "original")
    original = find_corpus(training.manifest["inputs"]["notes"], [linked, *folders])
    return AuditedCorpus(training, original) if original else None


def _find_original_base(lineage: Lineage, folders: list[Path | None], given_base: str | None) -> ModelFolder | None:
    if given_base:
        given = find_model(given_base)
        # Where the lineage is not traced, only the user can say what the base was.
        if given.fingerprint() == lineage.base_fingerprint or not lineage.is_traced:
            return given
        if lineage_of(given).is_base_model:
            raise UserError(
                f"{given_base} is not the model that pretraining started from. Give that model with --base."
            )
    if lineage.base_is_from_hub:
        model = find_model(lineage.base_model)
        return model if model.fingerprint() == lineage.base_fingerprint else None
    return find_local_model(lineage.base_fingerprint, folders)


def _find_direct_base(run: PretrainRun, lineage: Lineage, moved: list[Path]) -> ModelFolder | None:
    """Return the model that the run itself started from, which is the nearest thing to its original base."""
    model = find_parent(run, moved)
    link = Path(run.manifest["resolved"].get("base") or "")
    was_an_earlier_run = len(lineage.runs) > 1 or link.name == "model" or link.name.startswith("step-")
    if model is None and not was_an_earlier_run:
        raise UserError(f"The base model of {run.folder} is missing or has changed. Give its location with --base.")
    return model
