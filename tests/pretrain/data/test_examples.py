from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bingli import PretrainSettings
from corpus.store import Corpus
from pretrain.data.collator import IGNORED, SLACK_ROWS, Layout, MlmCollator
from pretrain.data.masking import Masker
from pretrain.data.schedule import Schedule, linear_schedule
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
    return Masker(tokenizer, 0.15)


def test_no_word_is_partly_masked_and_the_rates_hold(store, masker):
    fates = Counter()
    for epoch in range(1, 41):
        for piece in range(len(store)):
            ids, starts = store.piece(piece)
            masked = masker.mask(ids, starts, 0, epoch, piece)
            is_target, is_hidden = np.isin(np.arange(len(ids)), masked.places), masked.ids == masker.mask_id
            inside_a_word = ~starts[1:]
            assert (is_target[1:] == is_target[:-1])[inside_a_word].all()
            assert (is_hidden[1:] == is_hidden[:-1])[inside_a_word].all()
            assert (masked.ids == ids)[~is_target].all() and (masked.targets == ids[is_target]).all()
            fates.update(all=len(ids), target=is_target.sum(), hidden=is_hidden.sum(), joined=inside_a_word.sum())
            fates.update(kept=(masked.ids == ids)[is_target].sum())
    assert fates["joined"] > 0.3 * fates["all"]
    assert fates["target"] / fates["all"] == pytest.approx(0.15, abs=0.005)
    assert fates["hidden"] / fates["target"] == pytest.approx(0.8, abs=0.015)
    assert fates["kept"] / fates["target"] == pytest.approx(0.1, abs=0.015)


def test_masks_follow_from_seed_epoch_and_example_alone(store, masker):
    def places(*key):
        return tuple(masker.mask(*store.piece(int(store.lengths.argmax())), *key).places)

    first = places(0, 1, 0)
    assert len({first, places(1, 1, 0), places(0, 2, 0), places(0, 1, 1)}) == 4
    assert places(0, 1, 0) == first


def test_a_one_token_piece_still_has_a_target(masker):
    assert masker.mask(np.array([200]), np.array([True]), 0, 1, 0).places.tolist() == [0]


def test_every_training_piece_comes_once_an_epoch_in_a_new_order(store):
    schedule = Schedule(store, PretrainSettings(batch_size=4, epochs=3))
    steps = [schedule.step(number) for number in range(1, schedule.total_steps + 1)]
    orders = [np.concatenate([step.pieces for step in steps if step.epoch == epoch]).tolist() for epoch in (1, 2, 3)]
    assert all(sorted(order) == schedule.training.tolist() for order in orders) and orders[0] != orders[1]
    assert max(schedule.sizes[step.pieces].sum() for step in steps) <= 4 * 64
    assert sum(schedule.sizes[step.pieces].sum() for step in steps) == schedule.total_tokens


def test_the_heldout_split_is_by_patient(store, corpus_folder):
    schedule = Schedule(store, PretrainSettings(heldout_share=0.2))
    assert len(set(store.groups)) == len({note.patient_id for note in Corpus(corpus_folder)}) == 12
    assert len(schedule.heldout) and not set(store.groups[schedule.heldout]) & set(store.groups[schedule.training])


def test_the_rate_warms_up_and_decays_linearly():
    shares = [linear_schedule(step, 10, 0.2) for step in range(1, 11)]
    assert shares == pytest.approx([0.5, 1, *(left / 9 for left in range(8, 0, -1))])


@given(st.lists(st.integers(1, 62), min_size=1, max_size=80), st.integers(1, 5), st.integers(32, 400), st.booleans())
def test_a_step_is_dealt_out_whole_in_as_many_micro_batches_to_all(lengths, processes, micro_tokens, pads):
    lengths = np.array(lengths)
    hands = [
        Layout(rank, processes, micro_tokens, pads).deal(np.arange(len(lengths)), lengths) for rank in range(processes)
    ]
    assert len({len(hand) for hand in hands}) == 1
    assert sorted(np.concatenate([share for hand in hands for share in hand])) == list(range(len(lengths)))
    assert all((lengths[share] + 2).sum() <= micro_tokens + SLACK_ROWS * 64 for hand in hands for share in hand)
    padded = [len(share) * (lengths[share].max() + 2) for hand in hands for share in hand if len(share) > 1]
    assert not pads or max(padded, default=0) <= micro_tokens


def test_fixed_shapes_add_only_filler(store, tokenizer):
    schedule = Schedule(store, PretrainSettings(batch_size=8, epochs=2))
    maker = MlmCollator(store, tokenizer, 0.15, Layout(0, 1, 256))
    shapes = set()
    for step in map(schedule.step, range(1, schedule.total_steps + 1)):
        for plain, fixed in zip(*(maker.make(step.pieces, 0, 1, each) for each in (False, True)), strict=True):
            shapes.add((len(fixed.packed.ids), len(fixed.targets)))
            assert fixed.targets[fixed.targets != IGNORED].tolist() == plain.targets.tolist()
            assert fixed.real_documents() == plain.real_documents() and fixed.packed.positions.max() < 64
    assert len(shapes) == 1
