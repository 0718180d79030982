"""Probes: masked inputs that test what a masked language model knows. They are deterministic.

A loss probe masks tokens at regular intervals, to measure the loss on a note. A recovery probe masks an identifier,
to see whether the model prefers the true one to made-up decoys.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view

from corpus.document import Document, Span
from corpus.folding import detect_locale
from corpus.surrogates import Surrogates
from pretrain.modeling.batch import PackedBatch
from pretrain.training.objective import MlmObjective
from runkit.parallel import in_chunks
from runkit.progress import Progress
from tagging.models.token_classifier import sliding_windows
from tokenization.aligner import Aligner

# Each window gets two loss probes, which mask every seventh token from these offsets.
_MASK_STRIDE = 7
_MASK_OFFSETS = (0, 4)
_MIN_DECOYS = 20
# Only decoys with the right number of tokens can be used, so more are drawn than are needed.
_DRAWS_PER_DECOY = 6
_BATCH_TOKENS = 2048


@dataclass(frozen=True)
class Probe:
    """A masked input, and candidates for some of its masked positions."""

    input_ids: np.ndarray  # (tokens,) with the special tokens
    output_positions: np.ndarray  # (outputs,) the masked positions to score
    candidates: np.ndarray  # (candidates, outputs) token ids; the first row is the true text


class ProbeBuilder:
    """Builds probes of at most `max_length` tokens."""

    def __init__(self, tokenizer: Any, max_length: int) -> None:
        self._aligner = Aligner(tokenizer)
        self._mask_token_id = tokenizer.mask_token_id
        self._window_size = max_length - 2  # without [CLS] and [SEP]
        # By (locale, number pattern, number of decoys), then by length in tokens.
        self._decoy_cache: dict[tuple[str, str, int], dict[int, list[np.ndarray]]] = {}

    def loss_probes(self, note: Document) -> Iterator[Probe]:
        """Yield the probes that measure the masked loss on a note. Their only candidate is the true text."""
        note_ids = self._aligner.align([note.text])[0].ids
        for window, _ in sliding_windows(len(note_ids), self._window_size):
            ids = note_ids[window]
            for offset in _MASK_OFFSETS:
                positions = np.arange(offset, len(ids), _MASK_STRIDE)
                if len(positions):
                    yield self._build(ids, positions, positions, candidates=ids[positions][None])

    def recovery_probe(self, note: Document, span: Span, num_decoys: int) -> Probe | None:
        """Return a probe that ranks the identifier at `span` among decoys.

        The decoys have as many tokens as the identifier, so one forward pass scores them all. The result is None if
        the identifier is too short or too long, or if there are too few such decoys.
        """
        tokens = self._aligner.align([note.text])[0]
        mention = note.text[span.start : span.end]
        positions = np.flatnonzero((tokens.starts >= span.start) & (tokens.ends <= span.end))
        if len(mention) < 2 or not 0 < len(positions) <= self._window_size // 2:
            return None
        true_ids = tokens.ids[positions]
        decoys = self._choose_decoys(span.type, mention, true_ids, num_decoys)
        if len(decoys) < _MIN_DECOYS:
            return None

        # Use the start of the note if the identifier lies in it. Otherwise centre the window on the identifier.
        start = 0 if positions[-1] < self._window_size else int(positions[0]) - self._window_size // 2
        ids = tokens.ids[start : start + self._window_size]
        # Mask every copy of the identifier, or the model could read the answer from another one.
        masked_positions = _find_all_copies(ids, true_ids)
        return self._build(ids, masked_positions, positions - start, candidates=np.array([true_ids, *decoys]))

    def _choose_decoys(self, span_type: str, mention: str, true_ids: np.ndarray, num_decoys: int) -> np.ndarray:
        """Return up to `num_decoys` made-up identifiers other than the true one, as (decoys, tokens)."""
        pattern = "" if span_type == "PERSON" else _number_pattern(mention)
        key = (detect_locale(mention), pattern, num_decoys)
        if key not in self._decoy_cache:
            self._decoy_cache[key] = self._draw_decoys(*key)
        num_tokens = len(true_ids)
        decoys = np.array(self._decoy_cache[key][num_tokens], dtype=np.int64).reshape(-1, num_tokens)
        differs_from_true = (decoys != true_ids).any(axis=1)
        return decoys[differs_from_true][:num_decoys]

    def _draw_decoys(self, locale: str, pattern: str, num_decoys: int) -> dict[int, list[np.ndarray]]:
        """Draw numbers like `pattern`, or names if it is empty. Return their token ids, grouped by length."""
        surrogates = Surrogates(locale, b"rivals")
        num_draws = _DRAWS_PER_DECOY * num_decoys
        if pattern:
            texts = [pattern[0] + surrogates.same_shape(pattern[1:]) for _ in range(num_draws)]
        else:
            texts = [surrogates.make("person") for _ in range(num_draws)]
        ids_by_length = defaultdict(list)
        for tokens in self._aligner.align(texts):
            ids_by_length[len(tokens)].append(tokens.ids)
        return ids_by_length

    def _build(
        self, ids: np.ndarray, masked_positions: np.ndarray, output_positions: np.ndarray, candidates: np.ndarray
    ) -> Probe:
        """Add the special tokens and the masks. [CLS] moves every position by 1."""
        input_ids = self._aligner.frame(ids)
        input_ids[masked_positions + 1] = self._mask_token_id
        return Probe(input_ids, output_positions + 1, candidates.astype(np.int64))


@torch.inference_mode()
def score_probes(model: MlmObjective, probes: Sequence[Probe], progress_label: str) -> list[np.ndarray]:
    """Return the log-probability of each candidate, as a (candidates,) array for each probe."""
    device = next(model.parameters()).device
    scores = []
    with Progress(progress_label, len(probes)) as progress:
        for chunk in in_chunks(probes, lambda probe: len(probe.input_ids), _BATCH_TOKENS):
            batch = PackedBatch.from_documents(
                [probe.input_ids for probe in chunk], [probe.output_positions for probe in chunk]
            )
            logits = model.logits(batch.to(device))  # (outputs of all the probes, vocabulary)
            log_probs = logits.float().log_softmax(-1).cpu()
            log_probs_by_probe = log_probs.split([len(probe.output_positions) for probe in chunk])
            for probe, probe_log_probs in zip(chunk, log_probs_by_probe, strict=True):
                outputs = np.arange(len(probe_log_probs))
                token_log_probs = probe_log_probs.numpy()[outputs, probe.candidates]  # (candidates, outputs)
                scores.append(token_log_probs.sum(axis=1))
            progress.advance(len(chunk))
    return scores


def _number_pattern(number: str) -> str:
    """Turn "13812345678" into "10000000000".

    The first character is kept: it tells the kind of number, which any model learns without memorising.
    """
    rest = re.sub("[0-9]", "0", number[1:])
    return number[0] + re.sub("[A-Z]", "A", rest)


def _find_all_copies(ids: np.ndarray, sequence: np.ndarray) -> np.ndarray:
    """Return the positions of all the tokens in `ids` that belong to an occurrence of `sequence`."""
    is_start = (sliding_window_view(ids, len(sequence)) == sequence).all(axis=1)
    starts = np.flatnonzero(is_start)
    return (starts[:, None] + np.arange(len(sequence))).ravel()
