"""Find a model's lineage and history.

The first release stored neither. For its runs, they are rebuilt from the links in the manifests, as far as those lead.
`moved` lists folders to try where a link is broken: ancestors' runs, base models or tokens.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from pretrain.data.split import split_pieces
from pretrain.history import Cohort, History, TokenSource
from pretrain.lineage import TRAINED_MARK, Lineage, TrainingRun
from pretrain.runs import PretrainRun
from pretrain.training.model_card import CARD_TAGS
from runkit.errors import UserError
from runkit.files import read_json
from runkit.manifest import find_link
from tokenization.hub import ModelFolder, find_model
from tokenization.shards import TokenStore

_TAGGER_DESCRIPTION = "tagger.json"


def lineage_of(model: ModelFolder, moved: Sequence[Path] = ()) -> Lineage:
    """Return a model's lineage. A model that shows no sign of bingli's training is its own base."""
    # A tagger with a recurrent head keeps its encoder in a subfolder.
    is_in_tagger = model.path.name == "encoder" and (model.path.parent / _TAGGER_DESCRIPTION).is_file()
    folder = model.path.parent if is_in_tagger else model.path
    if lineage := Lineage.read(folder):
        return lineage
    if run := PretrainRun.of_model(model):
        return _rebuild_lineage(run, model, moved)
    card = folder / "README.md"
    has_bingli_card = card.is_file() and CARD_TAGS.encode() in card.read_bytes()
    is_marked = read_json(model.config_file).get(TRAINED_MARK, False)
    is_trained = is_marked or has_bingli_card or model.is_checkpoint or (folder / _TAGGER_DESCRIPTION).is_file()
    return Lineage(
        base_model=model.name,
        base_fingerprint=model.fingerprint(),
        base_is_from_hub=model.is_from_hub,
        is_traced=not is_trained,
    )


def history_of(model: ModelFolder, moved: Sequence[Path] = ()) -> History:
    """Return the history of a model's runs. It covers none of them if the model was copied out of its run's folder."""
    if run := PretrainRun.of_model(model):
        return history_of_run(run, moved)
    if model.path.name == "model" and (stored := History.read(model.path.resolve().parent)):
        return stored  # An embedder's run.
    is_local_base = not model.is_from_hub and not Lineage.read(model.path)
    return History(base_folder=model.path if is_local_base else None)


def history_of_run(run: PretrainRun, moved: Sequence[Path] = ()) -> History:
    """Return the history of a run and of those before it."""
    if stored := History.read(run.folder):
        return stored
    parent = find_parent(run, moved)
    history = history_of(parent, moved) if parent else History()
    if store := find_tokens(run.manifest["inputs"]["tokens"], [find_link(run.folder, run.manifest, "tokens"), *moved]):
        patients = split_pieces(store, run.settings).patients
        cohort = Cohort(store.corpus_fingerprint, patients.trained)
        history |= History(frozenset([run.id]), (TokenSource.of(store),), patients, (cohort,))
    return history


def find_tokens(fingerprint: str, folders: Sequence[Path | None]) -> TokenStore | None:
    """Return the first of `folders` that holds the intact tokens with this fingerprint."""
    for folder in filter(None, folders):
        with suppress(UserError):
            store = TokenStore(folder)
            if store.fingerprint == fingerprint:
                return store
    return None


def find_local_model(fingerprint: str | None, folders: Sequence[Path | None]) -> ModelFolder | None:
    """Return the first model in `folders` that has this fingerprint."""
    return next((model for model in _models_in(folders) if model.fingerprint() == fingerprint), None)


def _models_in(folders: Sequence[Path | None]) -> Iterator[ModelFolder]:
    for folder in folders:
        if folder and folder.is_dir():
            with suppress(UserError):
                yield find_model(folder)


def find_parent(run: PretrainRun, moved: Sequence[Path]) -> ModelFolder | None:
    """Return the local model that a run started from."""
    return find_local_model(run.manifest["inputs"]["base model"], [find_link(run.folder, run.manifest, "base"), *moved])


def _rebuild_lineage(run: PretrainRun, model: ModelFolder, moved: Sequence[Path]) -> Lineage:
    """Return the lineage of a run's final model, snapshot or checkpoint, from the run's own files."""
    inputs, resolved = run.manifest["inputs"], run.manifest.get("resolved", {})
    report = read_json(run.folder / "report.json") if run.manifest["complete"] else {}
    if parent := find_parent(run, moved):
        lineage = lineage_of(parent, moved)
    else:
        is_from_hub = "base" in resolved and resolved["base"] is None
        name = report.get("base_model", "unknown")
        lineage = Lineage(
            base_model=name, base_fingerprint=inputs["base model"], base_is_from_hub=is_from_hub, is_traced=is_from_hub
        )

    tokens_seen = report.get("tokens")
    if model.path.name.startswith("step-"):
        tokens_seen = run.tokens_seen().get(int(model.path.name.removeprefix("step-")))
    store = find_tokens(inputs["tokens"], [find_link(run.folder, run.manifest, "tokens"), *moved])
    own_run = TrainingRun(
        stage="pretrain",
        id=run.id,
        corpus_fingerprint=store.corpus_fingerprint if store else report.get("corpus_fingerprint", "unknown"),
        surrogates=store.has_surrogates if store else None,
        tokens_seen=tokens_seen,
    )
    return lineage.followed_by(own_run)
