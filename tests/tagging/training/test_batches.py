"""The batches of each epoch."""

import pytest

from corpus.document import Document
from tagging.settings import FinetuneSettings
from tagging.tagger import get_model_class
from tagging.tags import TagSet
from tagging.training.batches import BatchLoader


@pytest.mark.parametrize("kind", ["cnn", "bilstm"])
def test_each_epoch_has_every_window_once_in_its_own_order(kind):
    lengths = list(range(1, 31))
    notes = [Document(str(length), "患" * length) for length in lengths]
    settings = FinetuneSettings(batch_size=4).resolved(kind)
    model = get_model_class(kind).create(TagSet(("A",)), ["患"], settings)
    loader = BatchLoader(settings, model, None, notes)

    def window_lengths(epoch):
        return [len(example.window.ids) for batch in loader.batches(epoch) for example in batch]

    assert sorted(window_lengths(1)) == sorted(window_lengths(2)) == lengths
    assert window_lengths(1) != window_lengths(2)
    assert window_lengths(2) == window_lengths(2)
