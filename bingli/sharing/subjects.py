"""Who was in training and who was not, with their notes as they really were."""

import heapq
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from bingli.sharing.canaries import SOURCE, read_canaries
from bingli.sharing.settings import AuditSettings
from corpus.document import Document, group_hash
from corpus.store import CORPUS, Corpus
from pretrain.data.schedule import split_heldout
from pretrain.mlm import PRETRAIN
from pretrain.settings import PretrainSettings
from runkit.errors import UserError
from runkit.files import read_json
from runkit.manifest import follow_link, open_finished
from tokenization.hub import ModelFolder, find_model
from tokenization.shards import TOKENS, TokenStore

Patients = list[list[Document]]


@dataclass(frozen=True)
class Subjects:
    seen: Patients
    unseen: Patients
    # Each with the number of times that it stood in the training text.
    canaries: list[tuple[Document, int]]
    base: ModelFolder
    tokenizer_folder: Path
    max_length: int
    is_deidentified: bool

    @classmethod
    def of(cls, run: Path, settings: AuditSettings) -> Self:
        manifest = open_finished(run, PRETRAIN)
        tokens = settings.tokens or follow_link(run, manifest, "tokens", "--tokens")
        store = TokenStore(tokens)
        if store.fingerprint != manifest["inputs"]["tokens"]:
            raise UserError(f"{tokens} is not what {run} was trained on. Name those tokens with --tokens.")
        real, trained = _corpora(tokens, store, settings)
        heldout = set(store.groups[split_heldout(store, PretrainSettings(**manifest["settings"]))[1]].tolist())
        if len(set(store.groups.tolist())) < 2:
            raise UserError("All the text is one patient's, so there is no unseen patient to compare with.")
        chosen = [_Draw(settings), _Draw(settings)]
        planted = set()
        for note, twin in zip(Corpus(real), Corpus(trained), strict=True):
            group = group_hash(twin.patient_id, twin.text)
            if note.source != SOURCE:
                chosen[group in heldout].add(group, note)
            elif group not in heldout:
                planted.add(note.id)
        canaries = [(note, repeats * (note.id in planted)) for note, repeats in read_canaries(real)]
        seen, unseen = (list(each.notes.values()) for each in chosen)
        if not seen or not unseen:
            raise UserError("No real patient was held out, or none trained on. Pretrain with another --heldout-share.")
        return cls(
            seen,
            unseen,
            canaries,
            _base(run, manifest, settings),
            store.tokenizer_folder,
            store.max_length,
            real != trained,
        )


class _Draw:
    """An even sample of patients, in bounded memory."""

    def __init__(self, settings: AuditSettings) -> None:
        self._settings, self._order = settings, list[int]()
        self.notes: dict[int, list[Document]] = {}

    def add(self, group: int, note: Document) -> None:
        if group not in self.notes:
            self.notes[group] = []
            heapq.heappush(self._order, group)
        if (room := self._settings.characters - sum(len(each.text) for each in self.notes[group])) > 0:
            self.notes[group].append(replace(note, text=note.text[:room]))
        if len(self._order) > self._settings.patients:
            del self.notes[heapq.heappop(self._order)]


def _corpora(tokens: Path, store: TokenStore, settings: AuditSettings) -> tuple[Path, Path]:
    """The real notes, and those that were trained on. They differ where the second was de-identified."""
    is_same = settings.corpus and Corpus(settings.corpus).fingerprint == store.corpus_fingerprint
    trained = (
        settings.corpus
        if settings.corpus and is_same
        else follow_link(tokens, open_finished(tokens, TOKENS), "corpus", "--corpus")
    )
    manifest = open_finished(trained, CORPUS)
    if Corpus(trained).fingerprint != store.corpus_fingerprint:
        raise UserError(f"{trained} has changed since it was tokenized. Name the corpus as it was with --corpus.")
    if "original" not in manifest.get("resolved", {}):
        return trained, trained
    real = (
        settings.corpus if settings.corpus and not is_same else follow_link(trained, manifest, "original", "--corpus")
    )
    if Corpus(real).fingerprint != manifest["inputs"]["notes"]:
        raise UserError(f"{real} is not the corpus that {trained} was rewritten from. Name that with --corpus.")
    return real, trained


def _base(run: Path, manifest: dict, settings: AuditSettings) -> ModelFolder:
    is_folder = manifest["resolved"].get("base") is not None
    name = settings.base or (
        follow_link(run, manifest, "base", "--base") if is_folder else read_json(run / "report.json")["base_model"]
    )
    base = find_model(name)
    if base.fingerprint() != manifest["inputs"]["base model"]:
        raise UserError(f"{name} is not the model that {run} started from. Name that with --base.")
    return base
