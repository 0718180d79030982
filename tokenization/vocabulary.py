"""Load a model's tokenizer, mended so that ordinary clinical text does not become [UNK].

The mends use only what a stock BERT tokenizer can store (its lower-casing switch and its vocabulary), so the saved
tokenizer acts the same in plain transformers. New entries take over [unused] slots before the vocabulary grows.
"""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tokenizers import models, normalizers

from runkit.errors import UserError, first_line

_PUNCTUATION = {"“": '"', "”": '"', "‘": "'", "’": "'", "`": "'", "—": "-", "–": "-", "―": "-", "…": "."}
# These are parts of words: one that is missing turns all of 10⁹ into [UNK].
_WORD_CHARACTERS = "⁰¹²³⁴⁵⁶⁷⁸⁹ⅰⅱⅲⅳⅴⅵⅶⅷⅸⅹⅺⅻ"
_HAN_BY_RADICAL = range(0x4E00, 0x9FA6)
_NEIGHBOURS, _FARTHEST = 16, 100
_UNUSED = re.compile(r"\[unused\d+\]")


def load_tokenizer(folder: Path) -> Any:
    from transformers import AutoTokenizer

    try:
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except Exception as error:
        raise UserError(f"transformers cannot load the tokenizer in {folder}: {first_line(error)}") from error
    if not hasattr(tokenizer, "backend_tokenizer") or None in (tokenizer.cls_token_id, tokenizer.sep_token_id):
        raise UserError(f"{folder} is not a BERT-like encoder with a fast tokenizer. Name another model.")
    return tokenizer


def load_mended_tokenizer(folder: Path, more_entries: Iterable[str] = ()) -> Any:
    tokenizer = load_tokenizer(folder)
    if not is_mendable(tokenizer):
        return tokenizer
    vocabulary = tokenizer.get_vocab()
    lacks_capitals = "a" in vocabulary and "A" not in vocabulary
    entries = [*_PUNCTUATION, *(prefix + character for character in _WORD_CHARACTERS for prefix in ("", "##"))]
    return with_entries(tokenizer, [*entries, *more_entries], tokenizer.do_lower_case or lacks_capitals)


def is_mendable(tokenizer: Any) -> bool:
    backend = tokenizer.backend_tokenizer
    is_bert = isinstance(backend.model, models.WordPiece) and isinstance(backend.normalizer, normalizers.BertNormalizer)
    return is_bert and hasattr(tokenizer, "do_lower_case")


def with_entries(tokenizer: Any, entries: Iterable[str], lower_case: bool) -> Any:
    vocabulary = tokenizer.get_vocab()
    added = [token for token in tokenizer.added_tokens_decoder.values() if not token.special]
    taken = {token.content for token in tokenizer.added_tokens_decoder.values()}
    free = sorted((token for token in vocabulary if is_unused(token) and token not in taken), key=vocabulary.get)
    next_id = max(vocabulary.values()) + 1
    for entry in entries:
        if entry in vocabulary:
            continue
        if free:
            vocabulary[entry] = vocabulary.pop(free.pop())
        else:
            vocabulary[entry], next_id = next_id, next_id + 1
    mended = type(tokenizer)(
        vocab=vocabulary,
        do_lower_case=lower_case,
        strip_accents=tokenizer.strip_accents,
        tokenize_chinese_chars=tokenizer.tokenize_chinese_chars,
        model_max_length=tokenizer.model_max_length,
        **tokenizer.special_tokens_map,
    )
    mended.add_tokens(added)
    mended.add_special_tokens({"extra_special_tokens": tokenizer.extra_special_tokens})
    return mended


def save_tokenizer(tokenizer: Any, folder: Path) -> None:
    tokenizer.save_pretrained(folder)
    if is_mendable(tokenizer):
        # Older transformers and other BERT tools read vocab.txt.
        tokenizer.backend_tokenizer.model.save(str(folder))


def is_unused(token: str) -> bool:
    return _UNUSED.fullmatch(token) is not None


def stand_ins(entry: str, vocabulary: dict[str, int]) -> list[int]:
    """Ids of the known tokens whose embeddings a new entry starts from. Empty when nothing is like it."""
    character = entry.removeprefix("##")
    prefix = entry.removesuffix(character)
    plain = _PUNCTUATION.get(character) or unicodedata.normalize("NFKC", character)
    for candidate in (prefix + plain, plain):
        if candidate in vocabulary:
            return [vocabulary[candidate]]
    if len(character) == 1 and ord(character) in _HAN_BY_RADICAL:
        # Unicode lists Han characters by radical, so 腘 lies among parts of the body and 癃 among diseases.
        neighbours = (chr(ord(character) + sign * distance) for distance in range(1, _FARTHEST) for sign in (-1, 1))
        return [vocabulary[neighbour] for neighbour in neighbours if neighbour in vocabulary][:_NEIGHBOURS]
    return [vocabulary[letter] for letter in plain if letter in vocabulary]


def extends(tokenizer: Any, base: Any) -> bool:
    """Whether every token that the base model was trained on has the same id in `tokenizer`."""
    vocabulary = tokenizer.get_vocab()
    return all(vocabulary.get(token) == index for token, index in base.get_vocab().items() if not is_unused(token))
