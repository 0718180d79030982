"""The examples that the seq2seq model may be shown: scrubbed, then passed by a learned gate."""

import re
from collections.abc import Sequence
from dataclasses import replace
from random import Random
from typing import Any

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union

from corpus.document import Document, Span, rewrite, without_overlaps
from corpus.folding import fold
from redaction.detection.detectors.rules import RuleDetector
from redaction.detection.detectors.seq2seq import passages
from redaction.detection.findings import Finding, united

MOST_RISK = 0.05
_LONGEST_EXAMPLE = 140


def pieces(notes: Sequence[Document], longest: int) -> list[Document]:
    """Folded passages with their spans. A span that a cut runs through is in both."""
    result = []
    for note in notes:
        text, spans = fold(note.text), without_overlaps(note.spans)
        for start, end in passages(text, longest):
            own = [
                Span(max(a, start) - start, min(b, end) - start, kind) for a, b, kind in spans if a < end and start < b
            ]
            result.append(replace(note, text=text[start:end], spans=tuple(own)))
    return result


def scrubbed(piece: Document, rules: RuleDetector) -> str:
    spans = [
        Span(*each[:3]) for each in united([*(Finding(*span, 1) for span in piece.spans), *rules.find_in(piece.text)])
    ]
    return " ".join(rewrite(piece.text, spans, [f"[{span.type}]" for span in spans])[0].split())


def learn_gate(notes: Sequence[Document], rules: RuleDetector) -> Any:
    """From passages scrubbed in full, and the same with one mention overlooked."""
    texts, has_phi, random = [], [], Random(0)
    for piece in pieces(notes, _LONGEST_EXAMPLE):
        versions = [scrubbed(piece, rules)]
        if piece.spans:
            overlooked = random.choice(piece.spans)
            versions.append(scrubbed(replace(piece, spans=tuple(set(piece.spans) - {overlooked})), rules))
        for index, text in enumerate(dict.fromkeys(versions)):
            texts.append(text)
            has_phi.append(index > 0)
    features = make_union(
        TfidfVectorizer(
            analyzer="char", ngram_range=(1, 4), lowercase=False, min_df=2, binary=True, norm=None, use_idf=False
        ),
        TfidfVectorizer(preprocessor=_shape, token_pattern=r"\S+", ngram_range=(1, 3), norm=None, use_idf=False),
    )
    return make_pipeline(features, LogisticRegression(C=0.3, max_iter=300)).fit(texts, has_phi)


def choose_examples(notes: Sequence[Document], rules: RuleDetector, gate: Any) -> tuple[list[str], int]:
    """Those that pass, and how many were rejected."""
    texts = list(dict.fromkeys(scrubbed(piece, rules) for piece in pieces(notes, _LONGEST_EXAMPLE) if piece.spans))
    passed = [text for text, risk in zip(texts, gate.predict_proba(texts)[:, 1], strict=True) if risk <= MOST_RISK]
    return passed, len(texts) - len(passed)


def _shape(text: str) -> str:
    """A name that it has never seen still looks like one."""
    return re.sub(r"\d+", "0", re.sub(r"\b[A-Z][a-z]+", "Aa", text))
