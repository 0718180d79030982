from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bingli import PretrainSettings
from corpus.store import Corpus
from pretrain.data.collator import IGNORE_INDEX, MlmCollator
from pretrain.data.learning_rate import linear_schedule
from pretrain.data.masking import WholeWordMasker
from pretrain.data.sampler import SLACK_ROWS, MicroBatchSampler
from pretrain.data.schedule import Schedule
from tokenization.shards import TokenStore
from tokenization.vocabulary import load_tokenizer


@pytest.fixture(scope="module")
def store(tokens):
    return TokenStore(tokens)


@pytest.fixture(scope="module")
def tokenizer(store):
    return load_tokenizer(store.tokenizer_folder)


@pytest.fixture(scope="module")
def masker(tokenizer):
    return WholeWordMasker(tokenizer, 0.15)


def test_no_word_is_partly_masked_and_the_rates_hold(store, masker):
    counts = Counter()
    for epoch in range(1, 41):
        for piece in range(len(store)):
            ids, starts = store.piece(piece)
            masked = masker.mask(ids, starts, 0, epoch, piece)
            is_target, is_mask_token = (
                np.isin(np.arange(len(ids)), masked.masked_positions),
                masked.input_ids == masker.mask_token_id,
            )
            inside_a_word = ~starts[1:]
            assert (is_target[1:] == is_target[:-1])[inside_a_word].all()
            assert (is_mask_token[1:] == is_mask_token[:-1])[inside_a_word].all()
            assert (masked.input_ids == ids)[~is_target].all() and (masked.labels == ids[is_target]).all()
            counts.update(all=len(ids), target=is_target.sum(), hidden=is_mask_token.sum(), joined=inside_a_word.sum())
            counts.update(kept=(masked.input_ids == ids)[is_target].sum())
    assert counts["joined"] > 0.3 * counts["all"]
    assert counts["target"] / counts["all"] == pytest.approx(0.15, abs=0.005)
    assert counts["hidden"] / counts["target"] == pytest.approx(0.8, abs=0.015)
    assert counts["kept"] / counts["target"] == pytest.approx(0.1, abs=0.015)


def test_masks_follow_from_seed_epoch_and_example_alone(store, masker):
    def positions(*key):
        return tuple(masker.mask(*store.piece(int(store.lengths.argmax())), *key).masked_positions)

    first = positions(0, 1, 0)
    assert len({first, positions(1, 1, 0), positions(0, 2, 0), positions(0, 1, 1)}) == 4
    assert positions(0, 1, 0) == first


def test_a_one_token_piece_still_has_a_target(masker):
    assert masker.mask(np.array([200]), np.array([True]), 0, 1, 0).masked_positions.tolist() == [0]


def test_every_training_piece_comes_once_an_epoch_in_a_new_order(store):
    schedule = Schedule(store, PretrainSettings(batch_size=4, epochs=3))
    steps = [schedule.step(number) for number in range(1, schedule.total_steps + 1)]
    orders = [np.concatenate([step.pieces for step in steps if step.epoch == epoch]).tolist() for epoch in (1, 2, 3)]
    assert all(sorted(order) == schedule.train_pieces.tolist() for order in orders) and orders[0] != orders[1]
    assert max(schedule.piece_lengths[step.pieces].sum() for step in steps) <= 4 * 64
    assert sum(schedule.piece_lengths[step.pieces].sum() for step in steps) == schedule.total_tokens


def test_the_heldout_split_is_by_patient(store, corpus_folder):
    schedule = Schedule(store, PretrainSettings(heldout_share=0.2))
    assert len(set(store.groups)) == len({note.patient_id for note in Corpus(corpus_folder)}) == 12
    assert len(schedule.heldout_pieces) and not set(store.groups[schedule.heldout_pieces]) & set(
        store.groups[schedule.train_pieces]
    )


def test_the_rate_warms_up_and_decays_linearly():
    shares = [linear_schedule(step, 10, 0.2) for step in range(1, 11)]
    assert shares == pytest.approx([0.5, 1, *(left / 9 for left in range(8, 0, -1))])


@given(st.lists(st.integers(1, 62), min_size=1, max_size=80), st.integers(1, 5), st.integers(32, 400), st.booleans())
def test_processes_share_a_whole_step_in_equal_numbers_of_micro_batches(lengths, world_size, micro_tokens, is_padded):
    lengths = np.array(lengths)
    per_process = [
        MicroBatchSampler(rank, world_size, micro_tokens, is_padded).split(np.arange(len(lengths)), lengths)
        for rank in range(world_size)
    ]
    assert len({len(micro_batches) for micro_batches in per_process}) == 1
    assert sorted(np.concatenate([pieces for micro_batches in per_process for pieces in micro_batches])) == list(
        range(len(lengths))
    )
    assert all(
        (lengths[pieces] + 2).sum() <= micro_tokens + SLACK_ROWS * 64
        for micro_batches in per_process
        for pieces in micro_batches
    )
    padded = [
        len(pieces) * (lengths[pieces].max() + 2)
        for micro_batches in per_process
        for pieces in micro_batches
        if len(pieces) > 1
    ]
    assert not is_padded or max(padded, default=0) <= micro_tokens


def test_fixed_shapes_add_only_filler(store, tokenizer):
    schedule = Schedule(store, PretrainSettings(batch_size=8, epochs=2))
    collator = MlmCollator(store, tokenizer, 0.15)
    sampler = MicroBatchSampler(rank=0, world_size=1, micro_batch_tokens=256)
    shapes = set()
    for step in map(schedule.step, range(1, schedule.total_steps + 1)):
        for pieces in sampler.split(step.pieces, store.lengths):
            plain = collator.collate(pieces, seed=0, epoch=1)
            fixed = collator.collate(pieces, seed=0, epoch=1, pad_to=256)
            shapes.add((len(fixed.packed.input_ids), len(fixed.labels)))
            assert fixed.labels[fixed.labels != IGNORE_INDEX].tolist() == plain.labels.tolist()
            assert fixed.example_sizes() == plain.example_sizes() and fixed.packed.position_ids.max() < 64
    assert len(shapes) == 1


def test_corpus_shares_are_nested_sets_of_patients_with_one_heldout_set(tokens):
    store = TokenStore(tokens)
    small, large, whole = (Schedule(store, PretrainSettings(corpus_share=share)) for share in (0.3, 0.6, 1))
    assert set(small.train_pieces) < set(large.train_pieces) < set(whole.train_pieces)
    assert small.heldout_pieces.tolist() == whole.heldout_pieces.tolist()
    left_out = np.setdiff1d(whole.train_pieces, small.train_pieces)
    assert set(store.groups[left_out]).isdisjoint(store.groups[small.train_pieces])
    share = small.count_tokens(small.train_pieces) / whole.count_tokens(whole.train_pieces)
    assert share == pytest.approx(0.3, abs=0.12)
