"""Tokenize text and keep each token's offsets. Pretraining, fine-tuning and prediction all tokenize through here."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from tokenization.table_lookup import LookupTokenizer
from tokenization.vocabulary import is_bert_tokenizer


@dataclass(frozen=True)
class Tokens:
    """The tokens of one text, without special tokens. Token `i` comes from `text[starts[i] : ends[i]]`."""

    ids: NDArray[np.int32]  # (tokens,)
    # Offsets count code points of the original text, before any normalization.
    starts: NDArray[np.int32]  # (tokens,)
    ends: NDArray[np.int32]  # (tokens,)

    def __len__(self) -> int:
        return len(self.ids)


class Aligner:
    """Wraps a fast transformers tokenizer, and returns ids and offsets as arrays, with no truncation or padding."""

    def __init__(self, tokenizer: Any) -> None:
        # A copy, so that the settings below do not change the caller's tokenizer.
        self._backend = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        self._backend.no_truncation()
        self._backend.no_padding()
        # Treat "[MASK]" in a note as ordinary text.
        self._backend.encode_special_tokens = True
        self._cls_id = np.array([tokenizer.cls_token_id])
        self._sep_id = np.array([tokenizer.sep_token_id])
        # A token that a user has added can span several characters, which a table of single characters cannot match.
        has_added_words = any(not token.special for token in tokenizer.added_tokens_decoder.values())
        can_use_table = is_bert_tokenizer(tokenizer) and not has_added_words
        self._lookup_tokenizer = LookupTokenizer(self._backend) if can_use_table else None

    def align(self, texts: Sequence[str]) -> list[Tokens]:
        """Return the tokens of every text."""
        if self._lookup_tokenizer:
            return [Tokens(ids, starts, ends) for ids, starts, ends in self._lookup_tokenizer.encode_batch(texts)]
        encodings = self._backend.encode_batch(list(texts), add_special_tokens=False)
        return [_to_tokens(encoding) for encoding in encodings]

    def frame(self, ids: NDArray[np.integer]) -> NDArray[np.int64]:
        """Return `[CLS] ids [SEP]`, the model's input. Token `i` moves to position `i + 1`."""
        return np.concatenate((self._cls_id, ids, self._sep_id), dtype=np.int64)


def _to_tokens(encoding: Encoding) -> Tokens:
    offsets = np.fromiter(chain.from_iterable(encoding.offsets), np.int32, count=2 * len(encoding))  # start, end, ...
    return Tokens(ids=np.array(encoding.ids, dtype=np.int32), starts=offsets[::2], ends=offsets[1::2])
