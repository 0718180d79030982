"""Random notes and models, with which training can be checked and timed without a download."""

import json
import random
from collections.abc import Iterator
from pathlib import Path

import torch
from transformers import BertConfig, BertForMaskedLM, BertTokenizer

from corpus.build import build_corpus
from corpus.settings import CorpusSettings
from pretrain.modeling.loading import save_model
from tokenization.build import tokenize_corpus
from tokenization.settings import TokenizeSettings

ALPHABET = [chr(code_point) for code_point in range(0x4E00, 0x4E00 + 500)]
# Wide enough to take every fast path, with the head size of BERT-base.
SMALL_ENCODER = {"hidden_size": 256, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 512}

_BERT_BASE_CHINESE_VOCAB_SIZE = 21_128


def random_notes(count: int) -> Iterator[str]:
    """Yield notes of random Chinese characters, about 220 in each. That is the length of real consultations."""
    rng = random.Random(0)
    for _ in range(count):
        length = round(rng.lognormvariate(5.36, 0.3))
        clipped_length = min(max(length, 20), 510)
        yield "".join(rng.choices(ALPHABET, k=clipped_length))


def write_random_bert(folder: Path, is_small: bool = False) -> Path:
    """Write a BERT with random weights. By default it has the size and the vocabulary size of bert-base-chinese."""
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *ALPHABET]
    if not is_small:
        tokens += [f"[unused{number}]" for number in range(_BERT_BASE_CHINESE_VOCAB_SIZE - len(tokens))]
    tokenizer = BertTokenizer(vocab={token: index for index, token in enumerate(tokens)})
    torch.manual_seed(0)
    config = BertConfig.from_dict({"vocab_size": len(tokens)} | (SMALL_ENCODER if is_small else {}))
    save_model(BertForMaskedLM(config), tokenizer, folder)
    return folder


def write_random_tokens(folder: Path, model: Path, num_notes: int, max_length: int) -> Path:
    """Run `corpus` and `tokenize` on random notes, and return the folder of tokens."""
    notes = folder / "notes.jsonl"
    notes.write_text("".join(json.dumps({"text": text}) + "\n" for text in random_notes(num_notes)))
    corpus = build_corpus([notes], folder / "corpus", CorpusSettings(workers=1))
    return tokenize_corpus(corpus, folder / "tokens", model, TokenizeSettings(max_length=max_length, workers=1))
