"""Load what an audit needs from a pretraining run: samples of its training and held-out patients, and its canaries."""

import heapq
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from bingli.sharing.canaries import CANARY_SOURCE, Canary, read_canaries
from bingli.sharing.settings import AuditSettings
from corpus.document import Document, group_hash
from corpus.store import CORPUS, Corpus
from pretrain.data.schedule import split_heldout, take_corpus_share
from pretrain.runs import PRETRAIN
from pretrain.settings import PretrainSettings
from runkit.errors import UserError
from runkit.files import read_json
from runkit.manifest import follow_link, open_finished
from tokenization.hub import ModelFolder, find_model
from tokenization.shards import TOKENS, TokenStore

# The notes of each patient.
Patients = list[list[Document]]


@dataclass(frozen=True)
class AuditData:
    """The inputs of an audit. The notes hold the real identifiers, even if the model was trained on surrogates."""

    seen: Patients  # in the training text
    unseen: Patients  # held out
    # A canary that was held out has 0 repeats here, because the model never saw it.
    canaries: list[Canary]
    base_model: ModelFolder
    tokenizer_folder: Path
    max_length: int
    trained_on_deidentified_notes: bool

    @classmethod
    def from_run(cls, run: Path, settings: AuditSettings) -> Self:
        """Follow the manifests from the --out of `pretrain` back to its tokens, its corpus and its base model."""
        manifest = open_finished(run, PRETRAIN)
        tokens = settings.tokens or follow_link(run, manifest, "tokens", "--tokens")
        store = TokenStore(tokens)
        if store.fingerprint != manifest["inputs"]["tokens"]:
            raise UserError(f"{run} was not trained on the tokens in {tokens}. Give the right folder with --tokens.")
        original_corpus, training_corpus = _find_corpora(tokens, store, settings.corpus)

        run_settings = PretrainSettings(**manifest["settings"])
        other_pieces, _ = split_heldout(store, run_settings)
        trained_pieces = take_corpus_share(store, other_pieces, run_settings.corpus_share)
        # Patients outside --corpus-share were not trained on either.
        heldout_patients = set(np.setdiff1d(store.groups, store.groups[trained_pieces]).tolist())
        if len(set(store.groups.tolist())) < 2:
            raise UserError(
                "All the training text belongs to one patient, so there is no unseen patient to compare with. "
                "Pretrain on the notes of more patients."
            )
        seen, unseen, canaries = _sample_patients(original_corpus, training_corpus, heldout_patients, settings)
        if not seen or not unseen:
            raise UserError(
                "The audit needs real patients both in the training text and held out from it. "
                "Pretrain with another --heldout-share."
            )
        return cls(
            seen=seen,
            unseen=unseen,
            canaries=canaries,
            base_model=_find_base_model(run, manifest, settings.base),
            tokenizer_folder=store.tokenizer_folder,
            max_length=store.max_length,
            trained_on_deidentified_notes=original_corpus != training_corpus,
        )


class PatientSampler:
    """A uniform sample of patients from a stream of notes, in bounded memory.

    It keeps the patients with the largest hashes, and the first `max_characters` of each one's text.
    """

    def __init__(self, max_patients: int, max_characters: int) -> None:
        self._max_patients = max_patients
        self._max_characters = max_characters
        self._notes_by_patient: dict[int, list[Document]] = {}
        self._hash_heap: list[int] = []

    def add(self, patient_hash: int, note: Document) -> None:
        if patient_hash not in self._notes_by_patient:
            self._notes_by_patient[patient_hash] = []
            heapq.heappush(self._hash_heap, patient_hash)
        kept_notes = self._notes_by_patient[patient_hash]
        characters_left = self._max_characters - sum(len(kept.text) for kept in kept_notes)
        if characters_left > 0:
            kept_notes.append(replace(note, text=note.text[:characters_left]))
        if len(self._hash_heap) > self._max_patients:
            del self._notes_by_patient[heapq.heappop(self._hash_heap)]

    def patients(self) -> Patients:
        return list(self._notes_by_patient.values())


def _sample_patients(
    original_corpus: Path, training_corpus: Path, heldout_patients: set[int], settings: AuditSettings
) -> tuple[Patients, Patients, list[Canary]]:
    """Return the sample of seen patients, the sample of unseen patients, and the canaries."""
    seen = PatientSampler(settings.patients, settings.characters)
    unseen = PatientSampler(settings.patients, settings.characters)
    trained_canary_ids = set()
    for note, training_note in zip(Corpus(original_corpus), Corpus(training_corpus), strict=True):
        # Pretraining split the patients by the ids in its own corpus, which may be pseudonyms.
        patient_hash = group_hash(training_note.patient_id, training_note.text)
        is_heldout = patient_hash in heldout_patients
        if note.source == CANARY_SOURCE:
            if not is_heldout:
                trained_canary_ids.add(note.id)
        elif is_heldout:
            unseen.add(patient_hash, note)
        else:
            seen.add(patient_hash, note)
    canaries = [
        Canary(note, repeats if note.id in trained_canary_ids else 0)
        for note, repeats in read_canaries(original_corpus)
    ]
    return seen.patients(), unseen.patients(), canaries


def _find_corpora(tokens: Path, store: TokenStore, given_corpus: Path | None) -> tuple[Path, Path]:
    """Return the corpus with the real identifiers, and the corpus that was tokenized.

    They differ only if the second is a de-identified copy of the first. --corpus may name either of them.
    """
    if given_corpus and Corpus(given_corpus).fingerprint == store.corpus_fingerprint:
        training_corpus, given_original = given_corpus, None
    else:
        training_corpus = follow_link(tokens, open_finished(tokens, TOKENS), "corpus", "--corpus")
        given_original = given_corpus
    manifest = open_finished(training_corpus, CORPUS)
    if Corpus(training_corpus).fingerprint != store.corpus_fingerprint:
        raise UserError(
            f"{training_corpus} has changed since it was tokenized. Give an unchanged copy of it with --corpus."
        )
    if "original" not in manifest.get("resolved", {}):
        return training_corpus, training_corpus

    original_corpus = given_original or follow_link(training_corpus, manifest, "original", "--corpus")
    if Corpus(original_corpus).fingerprint != manifest["inputs"]["notes"]:
        raise UserError(
            f"{training_corpus} is not a de-identified copy of {original_corpus}. Give its original with --corpus."
        )
    return original_corpus, training_corpus


def _find_base_model(run: Path, manifest: dict[str, Any], given_base: str | None) -> ModelFolder:
    name: str | Path
    if given_base:
        name = given_base
    elif manifest["resolved"].get("base") is not None:
        name = follow_link(run, manifest, "base", "--base")
    else:  # The model came from the Hugging Face Hub.
        name = read_json(run / "report.json")["base_model"]
    base_model = find_model(name)
    if base_model.fingerprint() != manifest["inputs"]["base model"]:
        raise UserError(f"{name} is not the model that {run} started from. Give that model with --base.")
    return base_model
