"""What a set of labelled notes holds, and how much of it a vocabulary knows."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from corpus.annotations.splitting import count_overlap, patient_numbers
from corpus.document import Document
from corpus.sentences import count_sentences
from tagging.analysis.errors import mentions_of
from tagging.scores.spans import share
from tokenization.aligner import Aligner
from tokenization.coverage import count_by_script, unknown_rates
from tokenization.hub import ModelFolder
from tokenization.vocabulary import load_mended_tokenizer, load_tokenizer


def describe(notes: Sequence[Document], train: Sequence[Document]) -> dict[str, Any]:
    mentions = [(span.type, note.text[span.start : span.end]) for note in notes for span in note.spans]
    seen, is_other = mentions_of(train), notes is not train
    return {
        "patients": int(patient_numbers(notes).max()) + 1,
        "notes": len(notes),
        "sentences": sum(count_sentences(note.text) for note in notes),
        "characters": sum(len(note.text) for note in notes),
        "mentions": dict(Counter(kind for kind, _ in mentions).most_common()),
        "unseen_mentions": share(sum(text not in seen for _, text in mentions), len(mentions)) if is_other else None,
        "notes_shared_with_training": count_overlap(train, notes) if is_other else None,
    }


def unknown_tokens(model: ModelFolder, sets: dict[str, list[Document]]) -> dict[str, dict[str, dict[str, float]]]:
    """For the checkpoint's tokenizer as it comes and as it is fine-tuned: each set's [UNK] rate by script."""
    rates: dict[str, dict[str, dict[str, float]]] = {}
    for state, load in (("stock", load_tokenizer), ("mended", load_mended_tokenizer)):
        tokenizer = load(model.path)
        aligner, rates[state] = Aligner(tokenizer), {}
        for name, notes in sets.items():
            texts = [note.text for note in notes]
            rates[state][name] = unknown_rates(count_by_script(texts, aligner.align(texts), tokenizer.unk_token_id))
    return rates
