"""Choose the examples for the seq2seq detector's prompts.

Each example is a passage whose PHI is masked. A classifier, the leak filter, rejects those that may still hold some.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from random import Random

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline, make_union

from corpus.document import Document, Span, replace_spans, without_overlaps
from corpus.folding import fold
from redaction.detection.detectors.rules import RuleDetector
from redaction.detection.detectors.seq2seq import split_passages
from redaction.detection.findings import CERTAIN, Finding, merge_overlaps

_MAX_LEAK_PROBABILITY = 0.05
_MAX_EXAMPLE_CHARACTERS = 140


def split_labelled_notes(notes: Sequence[Document], max_length: int) -> list[Document]:
    """Split notes into folded passages with their spans. A span that crosses a split is in both passages."""
    passages = []
    for note in notes:
        text = fold(note.text)
        note_spans = without_overlaps(note.spans)
        for start, end in split_passages(text, max_length):
            overlapping = [span for span in note_spans if span.start < end and start < span.end]
            spans = tuple(
                Span(max(span.start, start) - start, min(span.end, end) - start, span.type) for span in overlapping
            )
            passages.append(replace(note, text=text[start:end], spans=spans))
    return passages


def train_leak_filter(notes: Sequence[Document], rules: RuleDetector) -> Pipeline:
    """Train a classifier to tell a fully masked passage from the same passage with one mention left in."""
    random = Random(0)
    texts, has_phi = [], []
    for passage in split_labelled_notes(notes, _MAX_EXAMPLE_CHARACTERS):
        clean_text = _mask_phi(passage, rules)
        texts.append(clean_text)
        has_phi.append(False)
        if not passage.spans:
            continue
        missed = random.choice(passage.spans)
        other_spans = tuple(span for span in passage.spans if span != missed)
        leaky_text = _mask_phi(replace(passage, spans=other_spans), rules)
        if leaky_text != clean_text:  # The rules may have masked the mention anyway.
            texts.append(leaky_text)
            has_phi.append(True)

    character_ngrams = TfidfVectorizer(
        analyzer="char", ngram_range=(1, 4), lowercase=False, min_df=2, binary=True, norm=None, use_idf=False
    )
    word_shape_ngrams = TfidfVectorizer(
        preprocessor=_word_shapes, token_pattern=r"\S+", ngram_range=(1, 3), norm=None, use_idf=False
    )
    features = make_union(character_ngrams, word_shape_ngrams)
    return make_pipeline(features, LogisticRegression(C=0.3, max_iter=300)).fit(texts, has_phi)


def choose_examples(notes: Sequence[Document], rules: RuleDetector, leak_filter: Pipeline) -> tuple[list[str], int]:
    """Return the masked passages that pass the leak filter, and the number that it rejected."""
    passages = split_labelled_notes(notes, _MAX_EXAMPLE_CHARACTERS)
    texts = list(dict.fromkeys(_mask_phi(passage, rules) for passage in passages if passage.spans))
    leak_probabilities = leak_filter.predict_proba(texts)[:, 1]
    examples = [
        text
        for text, probability in zip(texts, leak_probabilities, strict=True)
        if probability <= _MAX_LEAK_PROBABILITY
    ]
    return examples, len(texts) - len(examples)


def _mask_phi(passage: Document, rules: RuleDetector) -> str:
    """Replace the labelled spans, and whatever the rules find, with [TYPE]."""
    labelled = [Finding(*span, CERTAIN) for span in passage.spans]
    findings = merge_overlaps([*labelled, *rules.find_in(passage.text)])
    spans = [Span(finding.start, finding.end, finding.type) for finding in findings]
    masked_text, _ = replace_spans(passage.text, spans, [f"[{span.type}]" for span in spans])
    return " ".join(masked_text.split())


def _word_shapes(text: str) -> str:
    """Replace capitalised words with "Aa" and numbers with "0", so that an unseen name looks like any other."""
    text = re.sub(r"\b[A-Z][a-z]+", "Aa", text)
    return re.sub(r"\d+", "0", text)
