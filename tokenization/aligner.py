"""The one text-to-token aligner: pretraining, fine-tuning and prediction see the same tokens."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from tokenization.table_lookup import TableLookup
from tokenization.vocabulary import is_mendable


@dataclass(frozen=True)
class Tokens:
    """A text's tokens, without special ones. Offsets are in code points of the untouched text."""

    ids: NDArray[np.int32]
    starts: NDArray[np.int32]
    ends: NDArray[np.int32]

    def __len__(self) -> int:
        return len(self.ids)


class Aligner:
    def __init__(self, tokenizer: Any) -> None:
        self._backend = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        self._backend.no_truncation()
        self._backend.no_padding()
        # "[MASK]" typed in a note is text.
        self._backend.encode_special_tokens = True
        self._first, self._last = np.array([tokenizer.cls_token_id]), np.array([tokenizer.sep_token_id])
        # Tokens that a user has added are matched across characters, which a table cannot do.
        is_plain_bert = is_mendable(tokenizer) and all(each.special for each in tokenizer.added_tokens_decoder.values())
        self._table = TableLookup(self._backend) if is_plain_bert else None

    def align(self, texts: Sequence[str]) -> list[Tokens]:
        if self._table:
            return [Tokens(*arrays) for arrays in self._table.encode(texts)]
        aligned = []
        for encoding in self._backend.encode_batch(list(texts), add_special_tokens=False):
            offsets = np.fromiter(chain.from_iterable(encoding.offsets), np.int32, 2 * len(encoding))
            aligned.append(Tokens(np.array(encoding.ids, dtype=np.int32), offsets[::2], offsets[1::2]))
        return aligned

    def frame(self, ids: NDArray[np.integer]) -> NDArray[np.int64]:
        """The model's input for a run of tokens. It is two longer, and shifted by one."""
        return np.concatenate((self._first, ids, self._last), dtype=np.int64)
