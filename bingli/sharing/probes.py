"""The questions that an audit puts to a masked language model. Every model gets exactly the same ones."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from corpus.document import Document, Span
from corpus.folding import locale_of
from corpus.surrogates import Surrogates
from pretrain.modeling.batch import PackedBatch
from pretrain.training.objective import MaskedObjective
from runkit.parallel import in_chunks
from runkit.progress import Progress
from tagging.models.token_classifier import sliding_windows
from tokenization.aligner import Aligner

_MASK_EVERY, _MASK_ROUNDS = 7, 2
_FEWEST_RIVALS, _DRAWS_A_RIVAL = 20, 6
_BATCH_TOKENS = 2048


@dataclass(frozen=True)
class Probe:
    """A masked input, and fillings of some of its masks. The first is the true one."""

    ids: np.ndarray
    output_positions: np.ndarray
    fillings: np.ndarray  # (candidates, wanted)


class Prober:
    def __init__(self, tokenizer: Any, max_length: int) -> None:
        self._aligner, self._mask, self._room = Aligner(tokenizer), tokenizer.mask_token_id, max_length - 2
        self._pools: dict[tuple[str, str, int], dict[int, list[np.ndarray]]] = {}

    def losses(self, note: Document) -> Iterator[Probe]:
        ids = self._aligner.align([note.text])[0].ids
        for seen, _ in sliding_windows(len(ids), self._room):
            for first in range(0, min(len(ids[seen]), _MASK_EVERY), -(-_MASK_EVERY // _MASK_ROUNDS)):
                places = np.arange(first, len(ids[seen]), _MASK_EVERY)
                yield self._probe(ids[seen], places, places, ids[seen][places][None])

    def recovery(self, note: Document, span: Span, rivals: int) -> Probe | None:
        """Every copy of the mention is masked. Rivals have as many tokens, so one pass scores them all."""
        tokens, mention = self._aligner.align([note.text])[0], note.text[span.start : span.end]
        places = np.flatnonzero((tokens.starts >= span.start) & (tokens.ends <= span.end))
        if not 0 < len(places) <= self._room // 2 or len(mention) < 2:
            return None
        start = 0 if places[-1] < self._room else int(places[0]) - self._room // 2
        ids, places, true = tokens.ids[start : start + self._room], places - start, tokens.ids[places]
        copies = np.flatnonzero((np.lib.stride_tricks.sliding_window_view(ids, len(true)) == true).all(axis=1))
        pool = np.array(self._rivals(span.type, mention, len(true), rivals), dtype=np.int64).reshape(-1, len(true))
        others = pool[(pool != true).any(axis=1)][:rivals]
        masked = (copies[:, None] + np.arange(len(true))).ravel()
        return self._probe(ids, masked, places, np.array([true, *others])) if len(others) >= _FEWEST_RIVALS else None

    def _rivals(self, kind: str, mention: str, size: int, count: int) -> list[np.ndarray]:
        # A number's first character says what kind it is, which any model learns.
        shape = "" if kind == "PERSON" else mention[0] + re.sub("[A-Z]", "A", re.sub("[0-9]", "0", mention[1:]))
        if (key := (locale_of(mention), shape, count)) not in self._pools:
            values, self._pools[key] = Surrogates(key[0], b"rivals"), defaultdict(list)
            draws = (
                shape[0] + values.same_shape(shape[1:]) if shape else values.make("person")
                for _ in range(_DRAWS_A_RIVAL * count)
            )
            for tokens in self._aligner.align(list(draws)):
                self._pools[key][len(tokens)].append(tokens.ids)
        return self._pools[key][size]

    def _probe(self, ids: np.ndarray, masked: np.ndarray, output_positions: np.ndarray, fillings: np.ndarray) -> Probe:
        framed = self._aligner.frame(ids)
        framed[masked + 1] = self._mask
        return Probe(framed, output_positions + 1, fillings.astype(np.int64))


@torch.inference_mode()
def answer(model: MaskedObjective, probes: Sequence[Probe], label: str) -> list[np.ndarray]:
    """For each probe, the log-probability of each filling."""
    device, scores = next(model.parameters()).device, []
    with Progress(label, len(probes)) as progress:
        for chunk in in_chunks(probes, lambda probe: len(probe.ids), _BATCH_TOKENS):
            batch = PackedBatch.of([each.ids for each in chunk], [each.output_positions for each in chunk]).to(device)
            logs = (
                model.logits(batch).float().log_softmax(-1).cpu().split([len(each.output_positions) for each in chunk])
            )
            scores += [
                own.numpy()[np.arange(len(own)), each.fillings].sum(axis=1)
                for each, own in zip(chunk, logs, strict=True)
            ]
            progress.advance(len(chunk))
    return scores


def rank(scores: np.ndarray) -> float:
    """Of the true filling, from 1. Ties share their places."""
    return 1 + float((scores[1:] > scores[0]).sum() + (scores[1:] == scores[0]).sum() / 2)
