"""Decide which patients are held out. One who was held out from any run of a model stays held out in the later runs.

A piece is one training example: a note, or a part of a note that is longer than the maximum length. A note without a
patient id counts as a patient. No seed is used, so that all runs on the same tokens can be compared.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from pretrain.settings import PretrainSettings
from runkit.errors import UserError
from runkit.progress import warn_once
from tokenization.shards import TokenStore

# Indices of pieces in a `TokenStore`.
Pieces = NDArray[np.int64]
# Sorted hashes of patients, as in `TokenStore.groups`.
Groups = NDArray[np.uint64]


def _no_groups() -> Groups:
    return np.zeros(0, np.uint64)


class PieceSource(Protocol):
    """What the split needs to know about training examples, as a `TokenStore` has it."""

    @property
    def folder(self) -> Path: ...

    @property
    def groups(self) -> Groups: ...

    @property
    def lengths(self) -> NDArray[np.int32]: ...

    def __len__(self) -> int: ...


@dataclass(frozen=True)
class PatientRoles:
    """The patients that a model's runs have trained on, and those that they have held out."""

    trained: Groups = field(default_factory=_no_groups)
    heldout: Groups = field(default_factory=_no_groups)

    @property
    def never_trained(self) -> Groups:
        """A run that can hold out no new patient holds out some who were trained on. These are the others."""
        return np.setdiff1d(self.heldout, self.trained)

    def __or__(self, other: Self) -> Self:
        return type(self)(np.union1d(self.trained, other.trained), np.union1d(self.heldout, other.heldout))


NO_PATIENTS = PatientRoles()


@dataclass(frozen=True)
class Split:
    """A run's training and held-out pieces, of its own tokens and of each replayed token folder."""

    train: Pieces
    heldout: Pieces
    replay_train: list[Pieces]
    replay_heldout: list[Pieces]
    # Of this run and the earlier ones. Splitting again with these gives the same split, which a resumed run relies on.
    patients: PatientRoles


def split_pieces(
    store: PieceSource, settings: PretrainSettings, known: PatientRoles = NO_PATIENTS, replay: Sequence[TokenStore] = ()
) -> Split:
    """Split a run's tokens and its replayed tokens. `known` are the patients of the model's earlier runs."""
    for older in replay:
        older_heldout = _choose_heldout_groups(older.groups, older.lengths, settings, known)
        known |= PatientRoles(np.setdiff1d(older.groups, older_heldout), older_heldout)

    other_pieces, heldout = _split_heldout(store, settings, known)
    train = take_corpus_share(store, other_pieces, settings.corpus_share)
    trained_groups = np.unique(store.groups[train])
    known |= PatientRoles(trained_groups, np.setdiff1d(store.groups[heldout], trained_groups))

    replay_train = [np.flatnonzero(~np.isin(older.groups, known.heldout)) for older in replay]
    replay_heldout = [np.flatnonzero(np.isin(older.groups, known.never_trained)) for older in replay]
    return Split(train, heldout, replay_train, replay_heldout, known)


def take_corpus_share(store: PieceSource, pieces: Pieces, share: float) -> Pieces:
    """Return the `pieces` of whole patients that hold about `share` of their tokens.

    A smaller share is always part of a larger one.
    """
    if share == 1:
        return pieces
    # Groups are ordered by their hashes, so the first few are a random sample.
    _, group_of_piece = np.unique(store.groups[pieces], return_inverse=True)
    tokens_up_to_group = np.cumsum(np.bincount(group_of_piece, store.lengths[pieces]))
    last_group = np.searchsorted(tokens_up_to_group, share * tokens_up_to_group[-1])
    return pieces[group_of_piece <= last_group]


def _split_heldout(store: PieceSource, settings: PretrainSettings, known: PatientRoles) -> tuple[Pieces, Pieces]:
    """Return the pieces that may be trained on, and the held-out ones. Neither is empty."""
    if len(store) < 2:
        raise UserError("The corpus has one short note, too little for training and a held-out set. Add more notes.")
    if np.isin(store.groups, known.heldout).all():
        raise UserError(
            f"Every patient in {store.folder} was held out from an earlier run, so there is nothing to train on. "
            "Add the notes of more patients."
        )
    groups = store.groups
    if np.all(groups == groups[0]):
        warn_once("all the text comes from one patient or one note, so the held-out loss is measured on parts of it")
        groups, known = np.arange(len(store), dtype=np.uint64), NO_PATIENTS

    heldout_groups = _choose_heldout_groups(groups, store.lengths, settings, known)
    if not len(heldout_groups):
        warn_once("no new patient can be held out, so the held-out loss is measured on patients of earlier training")
        heldout_groups = _choose_heldout_groups(groups, store.lengths, settings, NO_PATIENTS)
    is_heldout = np.isin(groups, heldout_groups)
    return np.flatnonzero(~is_heldout), np.flatnonzero(is_heldout)


def _choose_heldout_groups(
    piece_groups: Groups, piece_lengths: NDArray[np.int32], settings: PretrainSettings, known: PatientRoles
) -> Groups:
    """Return the patients who were held out before, and as many new ones as it takes to fill the held-out budget."""
    groups, group_of_piece = np.unique(piece_groups, return_inverse=True)
    group_tokens = np.bincount(group_of_piece, piece_lengths)
    budget = min(settings.heldout_share * group_tokens.sum(), settings.heldout_tokens)
    is_heldout = np.isin(groups, known.heldout)

    # A group far above the budget would take much of the corpus with it, so it stays in training.
    is_small = group_tokens <= max(2 * budget, group_tokens.min())
    candidates = np.flatnonzero(is_small & ~is_heldout & ~np.isin(groups, known.trained))
    # Groups are ordered by their hashes, so the first few are a random sample.
    candidate_tokens = group_tokens[candidates]
    heldout_tokens_before = group_tokens[is_heldout].sum() + np.cumsum(candidate_tokens) - candidate_tokens
    all_but_one = np.count_nonzero(~is_heldout) - 1
    is_heldout[candidates[heldout_tokens_before < budget][:all_but_one]] = True
    return groups[is_heldout]
