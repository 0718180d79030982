"""Fit a model's token embeddings to a vocabulary that `tokenize` has extended or trimmed."""

from typing import Any

import torch
from torch import Tensor

from tokenization.hub import ModelFolder
from tokenization.vocabulary import is_unused, load_tokenizer, similar_token_ids

_SPECIAL_ID_FIELDS = ("pad_token_id", "bos_token_id", "eos_token_id", "cls_token_id", "sep_token_id", "mask_token_id")

Vocabulary = dict[str, int]


def adapted_config_values(config: Any, base_vocab: Vocabulary, vocab: Vocabulary) -> dict[str, int]:
    """Return the vocabulary size and the special token ids of a model whose `base_vocab` becomes `vocab`."""
    size = max(vocab.values()) + 1
    is_trimmed = any(token not in vocab and not is_unused(token) for token in base_vocab)
    if not is_trimmed:
        return {"vocab_size": max(size, config.vocab_size)}
    new_ids = {base_vocab[token]: index for token, index in vocab.items() if token in base_vocab}
    old_ids = {name: getattr(config, name, None) for name in _SPECIAL_ID_FIELDS}
    return {"vocab_size": size} | {name: new_ids[old_id] for name, old_id in old_ids.items() if old_id in new_ids}


@torch.no_grad()
def adapt_embeddings(model: Any, folder: ModelFolder, tokenizer: Any) -> None:
    """Give a model that was loaded from `folder` one embedding for each token of `tokenizer`, at that token's id.

    A new token starts from the embeddings of the known tokens that it resembles, or else from the mean embedding.
    """
    base_vocab, vocab = load_tokenizer(folder.path).get_vocab(), tokenizer.get_vocab()
    if vocab == base_vocab:
        return
    changed = {token: index for token, index in vocab.items() if base_vocab.get(token) != index}
    new_rows = [_rows_for(list(changed), table, base_vocab) for table in _vocabulary_tables(model)]

    config_values = adapted_config_values(model.config, base_vocab, vocab)
    if "pad_token_id" in config_values:
        model.get_input_embeddings().padding_idx = config_values["pad_token_id"]
    if config_values["vocab_size"] != model.get_input_embeddings().num_embeddings:
        model.resize_token_embeddings(config_values["vocab_size"], mean_resizing=False)
    model.config.update(config_values)
    for table, rows in zip(_vocabulary_tables(model), new_rows, strict=True):
        table[list(changed.values())] = rows


def _vocabulary_tables(model: Any) -> list[Tensor]:
    """Return the weights that have a row for each token."""
    tables = [model.get_input_embeddings().weight]
    if head := model.get_output_embeddings():
        tables += head.parameters()
    # The head's weight is often the same tensor as the input embeddings.
    return list({id(table): table for table in tables}.values())


def _rows_for(tokens: list[str], table: Tensor, base_vocab: Vocabulary) -> Tensor:
    rows = table[[base_vocab.get(token, 0) for token in tokens]]
    mean = table.mean(0)
    for position, token in enumerate(tokens):
        if token not in base_vocab:
            similar_ids = similar_token_ids(token, base_vocab)
            rows[position] = table[similar_ids].mean(0) if similar_ids else mean
    return rows
