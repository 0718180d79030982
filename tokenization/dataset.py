"""Give the token shards to other training code, as a Hugging Face `Dataset`."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from runkit.extras import import_extra
from runkit.files import AnyPath
from tokenization.shards import TokenShard, TokenStore
from tokenization.vocabulary import load_tokenizer

if TYPE_CHECKING:
    from datasets import Dataset


def load_tokens(tokens: AnyPath) -> "Dataset":
    """Load the output of `tokenize_corpus` as a `Dataset`, for a trainer of your own.

    The data set is held in memory, at a little over 4 bytes for each token, and nothing is written to a cache.

    Args:
        tokens: The output folder of `tokenize`. Its tokenizer is in the subfolder `tokenizer`.

    Returns:
        One row for each piece of a note. `input_ids` starts with [CLS] and ends with [SEP]. `word_starts` says for
        each token whether it starts a word, and is false for those two. `group` is equal for one patient's pieces.

    Raises:
        UserError: The folder is not a finished output of `tokenize`, or `datasets` is not installed.

    Example:
        >>> dataset = bingli.load_tokens("tokens")
        >>> tokenizer = transformers.AutoTokenizer.from_pretrained("tokens/tokenizer")
    """
    datasets = import_extra("datasets", "datasets", "load_tokens")
    store = TokenStore(Path(tokens))
    tokenizer = load_tokenizer(store.tokenizer_folder)
    batches = [_to_batch(shard, tokenizer.cls_token_id, tokenizer.sep_token_id) for shard in store.shards()]
    # Without a fingerprint, `datasets` would hash the whole table.
    return datasets.Dataset(pa.Table.from_batches(batches), fingerprint=store.fingerprint)


def _to_batch(shard: TokenShard, cls_id: int, sep_id: int) -> pa.RecordBatch:
    """Return a shard's pieces as rows, each between the two special tokens."""
    offsets = np.concatenate(([0], np.cumsum(shard.lengths + 2))).astype(np.int32)  # (pieces + 1,)
    firsts, lasts = offsets[:-1], offsets[1:] - 1  # (pieces,)
    is_text = np.ones(offsets[-1], dtype=bool)  # (tokens,)
    is_text[firsts] = is_text[lasts] = False

    ids = np.empty(len(is_text), dtype=np.int32)
    ids[firsts], ids[lasts], ids[is_text] = cls_id, sep_id, shard.ids
    word_starts = np.zeros(len(is_text), dtype=bool)
    word_starts[is_text] = shard.word_starts
    return pa.record_batch(
        {
            "input_ids": pa.ListArray.from_arrays(offsets, ids),
            "word_starts": pa.ListArray.from_arrays(offsets, word_starts),
            # Signed, because tensors have no unsigned 64-bit type that every operation takes.
            "group": shard.groups.astype(np.int64),
        }
    )
