"""Trim a large multilingual vocabulary to the tokens that one corpus needs.

The corpus is split into the same tokens as before. Any other text is split into shorter ones, and gets no more [UNK],
because every single character stays.
"""

import json
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from runkit.errors import UserError
from tokenization.vocabulary import is_unused, load_tokenizer

# One character, with the mark of a word's start or middle if it has one. Or one byte, for byte fallback.
_SINGLE_CHARACTER = re.compile(r"(▁|##)?.|<0x[0-9A-F]{2}>", re.DOTALL)

Json = dict[str, Any]


def trim_tokenizer(tokenizer: Any, used_ids: Iterable[int]) -> Any:
    """Return a copy of `tokenizer` with only the used tokens, the special ones and the single characters.

    The tokens keep their order, and are numbered again from 0.
    """
    description = json.loads(tokenizer.backend_tokenizer.to_str())
    model = description["model"]
    if model["type"] not in ("Unigram", "WordPiece", "BPE") or (
        model["type"] == "BPE" and model.get("continuing_subword_prefix")
    ):
        raise UserError(f"This model's {model['type']} tokenizer cannot be trimmed. Leave --trim-vocabulary out.")

    vocabulary = tokenizer.get_vocab()
    used_ids = set(used_ids) | set(tokenizer.added_tokens_decoder) | set(tokenizer.all_special_ids)
    kept = {token for token, token_id in vocabulary.items() if token_id in used_ids or _is_always_kept(token)}
    if model["type"] == "BPE":
        kept = _with_merged_parts(kept, model["merges"])
    new_ids = {token: new_id for new_id, token in enumerate(sorted(kept, key=vocabulary.get))}

    _renumber_model(model, new_ids)
    for added_token in description["added_tokens"]:
        added_token["id"] = new_ids[added_token["content"]]
    _renumber_post_processor(description["post_processor"], new_ids)
    description["padding"] = None
    return _load_with_description(tokenizer, description)


def _is_always_kept(token: str) -> bool:
    # BERT's placeholders take the characters that are added later.
    return _SINGLE_CHARACTER.fullmatch(token) is not None or is_unused(token)


def _with_merged_parts(tokens: set[str], merges: list[list[str]]) -> set[str]:
    """Add every token from which BPE can build one of `tokens`."""
    tokens = set(tokens)
    # A part is shorter than its whole, so it is added before its own merges are reached.
    for left, right in sorted(merges, key=lambda parts: -len("".join(parts))):
        if left + right in tokens:
            tokens |= {left, right}
    return tokens


def _renumber_model(model: Json, new_ids: dict[str, int]) -> None:
    if model["type"] == "Unigram":
        if model["unk_id"] is not None:
            unknown_token, _ = model["vocab"][model["unk_id"]]
            model["unk_id"] = new_ids[unknown_token]
        model["vocab"] = [[token, score] for token, score in model["vocab"] if token in new_ids]
        return
    model["vocab"] = {token: new_ids[token] for token in model["vocab"] if token in new_ids}
    if model["type"] == "BPE":
        model["merges"] = [[left, right] for left, right in model["merges"] if left + right in new_ids]


def _renumber_post_processor(processor: Json | None, new_ids: dict[str, int]) -> None:
    """Update the ids of the special tokens that are put around each text."""
    if processor is None:
        return
    for step in processor.get("processors", []):
        _renumber_post_processor(step, new_ids)
    for special in processor.get("special_tokens", {}).values():
        special["ids"] = [new_ids[token] for token in special["tokens"]]
    for name in processor.keys() & {"cls", "sep"}:
        token, _ = processor[name]
        processor[name] = [token, new_ids[token]]


def _load_with_description(tokenizer: Any, description: Json) -> Any:
    """Return a tokenizer of the same class and settings as `tokenizer`, with `description` as its tokenizer.json."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tokenizer.save_pretrained(folder)
        (folder / "tokenizer.json").write_text(json.dumps(description), encoding="utf-8")
        settings_file = folder / "tokenizer_config.json"
        settings = json.loads(settings_file.read_text(encoding="utf-8"))
        settings.pop("added_tokens_decoder", None)  # It has the old ids.
        settings_file.write_text(json.dumps(settings), encoding="utf-8")
        return load_tokenizer(folder)
