"""Statistics of a set of labelled notes: its size, its overlap with the training set, and its unknown tokens."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from corpus.annotations.splitting import count_overlap, patient_numbers
from corpus.document import Document
from corpus.sentences import count_sentences
from tagging.analysis.errors import collect_mentions
from tagging.scores.spans import safe_divide
from tokenization.aligner import Aligner
from tokenization.coverage import count_by_script, unknown_rates
from tokenization.hub import ModelFolder
from tokenization.vocabulary import load_patched_tokenizer, load_tokenizer

# The [UNK] rate by the name of the data set, then by script.
UnknownRates = dict[str, dict[str, float]]


def describe_dataset(notes: Sequence[Document], train: Sequence[Document]) -> dict[str, Any]:
    """Return the size of a data set and its overlap with `train`. The overlap is None for `train` itself."""
    unseen_share = num_shared_notes = None
    if notes is not train:
        train_mentions = collect_mentions(train)
        mentions = [note.text[span.start : span.end] for note in notes for span in note.spans]
        unseen_share = safe_divide(sum(mention not in train_mentions for mention in mentions), len(mentions))
        num_shared_notes = count_overlap(train, notes)
    counts_by_type = Counter(span.type for note in notes for span in note.spans)
    return {
        "patients": int(patient_numbers(notes).max()) + 1,
        "notes": len(notes),
        "sentences": sum(count_sentences(note.text) for note in notes),
        "characters": sum(len(note.text) for note in notes),
        "mentions": dict(counts_by_type.most_common()),
        "unseen_mentions": unseen_share,
        "notes_shared_with_training": num_shared_notes,
    }


def measure_unknown_tokens(model: ModelFolder, datasets: dict[str, list[Document]]) -> dict[str, UnknownRates]:
    """Return the [UNK] rates of the original tokenizer ("stock") and of the one used to fine-tune ("mended")."""
    return {
        "stock": _rates_by_dataset(load_tokenizer(model.path), datasets),
        "mended": _rates_by_dataset(load_patched_tokenizer(model.path), datasets),
    }


def _rates_by_dataset(tokenizer: Any, datasets: dict[str, list[Document]]) -> UnknownRates:
    aligner = Aligner(tokenizer)
    rates = {}
    for name, notes in datasets.items():
        texts = [note.text for note in notes]
        counts = count_by_script(texts, aligner.align(texts), tokenizer.unk_token_id)
        rates[name] = unknown_rates(counts)
    return rates
