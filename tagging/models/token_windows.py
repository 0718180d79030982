"""Split a tokenized note into windows for an encoder, and map each visible character to its token."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagging.models.token_classifier import Window, sliding_windows
from tagging.tags import Units, visible_positions
from tokenization.aligner import Aligner, Tokens

# [CLS] and [SEP], or the model's equivalents.
_NUM_SPECIAL_TOKENS = 2


class TokenMixture(NamedTuple):
    """A window's input under text smoothing: at each position, a weighted sum of several tokens' embeddings."""

    ids: NDArray[np.int64]  # (positions, tokens in the sum)
    weights: NDArray[np.float32]  # the same shape


@dataclass(frozen=True)
class TokenWindow(Window):
    """A window whose inputs are tokens and whose units are characters. The three arrays are (characters,)."""

    char_to_token: NDArray[np.int64]  # the character's token, as an index into `output_positions`
    chars_before: NDArray[np.int64]  # how many characters of that token come before it
    chars_after: NDArray[np.int64]  # how many come after it
    mixture: TokenMixture | None = None  # takes the place of `ids` under text smoothing


def make_token_windows(text: str, tokens: Tokens, aligner: Aligner, max_length: int) -> list[TokenWindow]:
    """Split a note into windows of at most `max_length` tokens, special tokens included."""
    if len(tokens) == 0:
        return []
    char_offsets = visible_positions(text)
    char_to_token = _map_characters_to_tokens(char_offsets, tokens, len(text))
    char_indices = np.arange(len(char_offsets))
    first_char_of_token = np.searchsorted(char_to_token, char_to_token)
    last_char_of_token = np.searchsorted(char_to_token, char_to_token, side="right") - 1
    chars_before = char_indices - first_char_of_token
    chars_after = last_char_of_token - char_indices

    windows = []
    for inputs, outputs in sliding_windows(len(tokens), max_length - _NUM_SPECIAL_TOKENS):
        first_char, stop_char = np.searchsorted(char_to_token, (outputs.start, outputs.stop))
        if first_char == stop_char:
            continue
        chars = slice(first_char, stop_char)
        window = TokenWindow(
            ids=aligner.frame(tokens.ids[inputs]),
            output_positions=np.arange(outputs.start, outputs.stop) - inputs.start + 1,  # [CLS] is at 0.
            units=Units(char_offsets[chars], char_offsets[chars] + 1),
            char_to_token=char_to_token[chars] - outputs.start,
            chars_before=chars_before[chars],
            chars_after=chars_after[chars],
        )
        windows.append(window)
    return windows


def _map_characters_to_tokens(char_offsets: NDArray[np.int64], tokens: Tokens, text_length: int) -> NDArray[np.int64]:
    """Return the index of each character's token. The result never decreases."""
    # The first token that ends after the character.
    token_indices = np.searchsorted(np.maximum.accumulate(tokens.ends), char_offsets, side="right")
    # The tokenizer drops some visible characters, such as private-use ones in names. They join the previous token.
    token_starts = np.append(tokens.starts, text_length)
    is_dropped = token_starts[token_indices] > char_offsets
    return np.maximum(token_indices - is_dropped, 0)
