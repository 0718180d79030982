"""Load a model's tokenizer, and patch a BERT tokenizer so that ordinary clinical text does not become [UNK].

A patch changes only what a standard BERT tokenizer can store: `do_lower_case` and the vocabulary. The saved tokenizer
therefore behaves the same in plain transformers. New tokens take over [unused] slots before the vocabulary grows.
"""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import models, normalizers

from runkit.errors import UserError, first_line
from tokenization.hub import ModelFolder

# Punctuation that is always added, and the ASCII character that each one resembles.
_PUNCTUATION_TO_ASCII = {"“": '"', "”": '"', "‘": "'", "’": "'", "`": "'", "—": "-", "–": "-", "―": "-", "…": "."}
# Always added, also with ##. They occur inside words, so a missing ##⁹ turns all of 10⁹ into [UNK].
_WORD_CHARACTERS = "⁰¹²³⁴⁵⁶⁷⁸⁹ⅰⅱⅲⅳⅴⅵⅶⅷⅸⅹⅺⅻ"
# The Chinese characters that Unicode sorts by radical.
_SORTED_BY_RADICAL = range(0x4E00, 0x9FA6)
_MAX_NEIGHBOURS = 16
_MAX_NEIGHBOUR_DISTANCE = 99  # In code points.
# Some models have spare embeddings, but never this many more than tokens.
_MIN_SHARE_OF_EMBEDDINGS = 0.25
_UNUSED_TOKEN = re.compile(r"\[unused\d+\]")


def load_tokenizer(folder: Path) -> Any:
    """Load a tokenizer as it was saved. It must be a fast tokenizer with [CLS] and [SEP] tokens or their equivalent."""
    from transformers import AutoTokenizer, BertTokenizer

    model = ModelFolder(folder.name, folder)
    config = model.config() if model.config_file.is_file() else None
    try:
        tokenizer = AutoTokenizer.from_pretrained(folder, config=config, trust_remote_code=False)
        # Chinese ALBERT and RoBERTa models come with BERT's vocab.txt, which their own tokenizer classes never read.
        if len(tokenizer) <= len(tokenizer.added_tokens_decoder) and (folder / "vocab.txt").is_file():
            tokenizer = BertTokenizer.from_pretrained(folder)
    except Exception as error:
        raise UserError(f"transformers cannot load the tokenizer in {folder}: {first_line(error)}") from error
    if not hasattr(tokenizer, "backend_tokenizer") or None in (tokenizer.cls_token_id, tokenizer.sep_token_id):
        raise UserError(f"{folder} is not a BERT-like encoder with a fast tokenizer. Choose another model.")
    if len(tokenizer) < _MIN_SHARE_OF_EMBEDDINGS * getattr(config, "vocab_size", 0):
        raise UserError(
            f"The tokenizer in {folder} has only {len(tokenizer):,} tokens, but its model has embeddings for "
            f"{getattr(config, 'vocab_size', 0):,}. Its vocabulary is cut short or is another model's. Copy it again."
        )
    return tokenizer


def load_patched_tokenizer(folder: Path, extra_tokens: Iterable[str] = ()) -> Any:
    """Load a tokenizer, and if it is BERT's, patch it.

    The patch adds typographic punctuation, superscripts, Roman numerals and `extra_tokens`. It also turns on
    lower-casing if the vocabulary has no capital letters, as in bert-base-chinese.
    """
    tokenizer = load_tokenizer(folder)
    if not is_bert_tokenizer(tokenizer):
        return tokenizer
    new_tokens = list(_PUNCTUATION_TO_ASCII)
    for character in _WORD_CHARACTERS:
        new_tokens += [character, f"##{character}"]
    new_tokens += extra_tokens

    vocabulary = tokenizer.get_vocab()
    lacks_capitals = "a" in vocabulary and "A" not in vocabulary
    do_lower_case = tokenizer.do_lower_case or lacks_capitals
    return _copy_tokenizer(tokenizer, _extend_vocabulary(tokenizer, new_tokens), do_lower_case)


def save_tokenizer(tokenizer: Any, folder: Path) -> None:
    """Save a tokenizer. A BERT tokenizer also gets vocab.txt, which older transformers and other BERT tools read."""
    tokenizer.save_pretrained(folder)
    if is_bert_tokenizer(tokenizer):
        tokenizer.backend_tokenizer.model.save(str(folder))


def is_bert_tokenizer(tokenizer: Any) -> bool:
    """Return whether this is a WordPiece tokenizer with BERT's normalizer, the only kind that can be patched."""
    backend = tokenizer.backend_tokenizer
    return (
        isinstance(backend.model, models.WordPiece)
        and isinstance(backend.normalizer, normalizers.BertNormalizer)
        and hasattr(tokenizer, "do_lower_case")
    )


def is_unused(token: str) -> bool:
    """Return whether `token` is one of BERT's placeholders, such as [unused1]."""
    return _UNUSED_TOKEN.fullmatch(token) is not None


def extends_vocabulary(tokenizer: Any, base: Any) -> bool:
    """Return whether every token of the tokenizer `base`, except for placeholders, has the same id in `tokenizer`."""
    vocabulary = tokenizer.get_vocab()
    return all(
        vocabulary.get(token) == token_id for token, token_id in base.get_vocab().items() if not is_unused(token)
    )


def has_same_base_vocabulary(tokenizer: Any, other: Any, added: Iterable[str]) -> bool:
    """Return whether two tokenizers differ only in the tokens that were added to them.

    `added` are the tokens that were added to `tokenizer`. Their ids may mean something else in `other`.
    """
    other_tokens = {token_id: token for token, token_id in other.get_vocab().items() if not is_unused(token)}
    added = set(added)
    return all(
        other_tokens.get(token_id, token) == token
        for token, token_id in tokenizer.get_vocab().items()
        if token not in added and not is_unused(token)
    )


def translate_ids(source: Any, target: Any) -> NDArray[np.int64]:
    """Return the id in the tokenizer `target` for each id of `source`. A token that it lacks becomes [UNK]."""
    source_vocabulary, target_vocabulary = source.get_vocab(), target.get_vocab()
    target_ids = np.zeros(max(source_vocabulary.values()) + 1, np.int64)
    unknown_id = target.unk_token_id
    for token, source_id in source_vocabulary.items():
        target_ids[source_id] = target_vocabulary.get(token, unknown_id)
    return target_ids


def similar_token_ids(token: str, vocabulary: dict[str, int]) -> list[int]:
    """Return the ids of known tokens that resemble a new token, to initialize its embedding from theirs.

    The list is empty if no token resembles it.
    """
    character = token.removeprefix("##")
    prefix = token.removesuffix(character)
    # NFKC turns ⁹ into 9, and ⅲ into iii.
    plain_form = _PUNCTUATION_TO_ASCII.get(character) or unicodedata.normalize("NFKC", character)
    for candidate in (prefix + plain_form, plain_form):
        if candidate in vocabulary:
            return [vocabulary[candidate]]
    if len(character) == 1 and ord(character) in _SORTED_BY_RADICAL:
        return _nearest_character_ids(character, vocabulary)
    return [vocabulary[letter] for letter in plain_form if letter in vocabulary]


def _nearest_character_ids(character: str, vocabulary: dict[str, int]) -> list[int]:
    """Return the ids of the known characters that are closest to a Chinese character in Unicode, closest first.

    They mostly share its radical, and so its topic: 腘 lies among parts of the body, and 癃 among diseases.
    """
    neighbour_ids = []
    for distance in range(1, _MAX_NEIGHBOUR_DISTANCE + 1):
        for neighbour in (chr(ord(character) - distance), chr(ord(character) + distance)):
            if neighbour in vocabulary:
                neighbour_ids.append(vocabulary[neighbour])
    return neighbour_ids[:_MAX_NEIGHBOURS]


def _extend_vocabulary(tokenizer: Any, new_tokens: Iterable[str]) -> dict[str, int]:
    """Return the vocabulary plus `new_tokens`. They take the [unused] ids, from the highest down, and then new ids."""
    vocabulary = tokenizer.get_vocab()
    # A placeholder that is registered as an added token is in use.
    added_tokens = {token.content for token in tokenizer.added_tokens_decoder.values()}
    free_slots = [token for token in vocabulary if is_unused(token) and token not in added_tokens]
    free_slots.sort(key=vocabulary.get)
    next_id = max(vocabulary.values()) + 1
    for token in new_tokens:
        if token in vocabulary:
            continue
        if free_slots:
            placeholder = free_slots.pop()
            vocabulary[token] = vocabulary.pop(placeholder)
        else:
            vocabulary[token] = next_id
            next_id += 1
    return vocabulary


def _copy_tokenizer(tokenizer: Any, vocabulary: dict[str, int], do_lower_case: bool) -> Any:
    """Return a copy of a BERT tokenizer with another vocabulary and lower-casing setting."""
    copy = type(tokenizer)(
        vocab=vocabulary,
        do_lower_case=do_lower_case,
        strip_accents=tokenizer.strip_accents,
        tokenize_chinese_chars=tokenizer.tokenize_chinese_chars,
        model_max_length=tokenizer.model_max_length,
        **tokenizer.special_tokens_map,
    )
    copy.add_tokens([token for token in tokenizer.added_tokens_decoder.values() if not token.special])
    copy.add_special_tokens({"extra_special_tokens": tokenizer.extra_special_tokens})
    return copy
