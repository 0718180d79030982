"""A linear-chain CRF over valid BIO sequences, and decoding with or without it.

A sequence is valid if it has only the transitions in `TagSet.allowed_transitions`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from tagging.models.crf_algorithms import forward_backward, viterbi
from tagging.models.packing import start_offsets, unpack
from tagging.tags import OUTSIDE, TagSet


class Crf(nn.Module):
    """Learned scores for each transition between tags, and for a sequence's first (`opening`) and last (`closing`) tag.

    Its methods take packed sequences: `logits` is (units, tags), and `lengths` gives the units in each sequence.
    """

    allowed_transitions: Tensor

    def __init__(self, tags: TagSet) -> None:
        super().__init__()
        num_tags = len(tags.names)
        self.transitions = nn.Parameter(torch.zeros(num_tags, num_tags))  # (previous tag, next tag)
        self.opening = nn.Parameter(torch.zeros(num_tags))
        self.closing = nn.Parameter(torch.zeros(num_tags))
        self.register_buffer("allowed_transitions", torch.from_numpy(tags.allowed_transitions), persistent=False)

    def loss(self, logits: Tensor, tag_ids: Tensor, lengths: Sequence[int]) -> Tensor:
        """Return the negative log-likelihood of `tag_ids` (units,), summed over the sequences."""
        sizes = torch.tensor(lengths, device=logits.device)
        ends = sizes.cumsum(0)
        starts = ends - sizes
        # A window that starts inside a span is not the start of its note, so it gets no opening score.
        can_open = self.allowed_transitions[OUTSIDE, tag_ids[starts]]
        emissions, transitions = self._scores(logits, starts[can_open], ends - 1)

        has_predecessor = torch.ones_like(tag_ids, dtype=torch.bool).index_fill(0, starts, False)
        is_transition = has_predecessor[1:]  # False where one sequence ends and the next starts.
        previous_tags = tag_ids[:-1][is_transition]
        next_tags = tag_ids[1:][is_transition]
        gold_emissions = emissions.gather(1, tag_ids[:, None]).double().sum()
        gold_score = gold_emissions + transitions[previous_tags, next_tags].sum()

        log_partition = _LogPartition.apply(emissions, transitions, lengths)
        return (log_partition - gold_score).float()

    @torch.no_grad()
    def decoding_scores(self, logits: np.ndarray, lengths: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """Return the emission and transition scores for sequences that are whole notes."""
        device = self.transitions.device
        ends = np.cumsum(lengths)
        emissions, transitions = self._scores(
            torch.from_numpy(logits).to(device),
            first_units=torch.from_numpy(ends - lengths).to(device),
            last_units=torch.from_numpy(ends - 1).to(device),
        )
        return emissions.cpu().numpy(), transitions.cpu().numpy()

    def _scores(self, logits: Tensor, first_units: Tensor, last_units: Tensor) -> tuple[Tensor, Tensor]:
        """Return the emissions, which include the opening and closing scores, and the transitions.

        Whatever is not allowed scores -inf.
        """
        opening = self.opening.masked_fill(~self.allowed_transitions[OUTSIDE], -torch.inf)
        emissions = logits.index_add(0, first_units, opening.expand(len(first_units), -1))
        emissions = emissions.index_add(0, last_units, self.closing.expand(len(last_units), -1))
        transitions = self.transitions.masked_fill(~self.allowed_transitions, -torch.inf)
        return emissions, transitions


class _LogPartition(torch.autograd.Function):
    """The CRF's log partition function. Its gradients are the marginals, so autograd keeps no graph of the steps."""

    @staticmethod
    def forward(ctx: Any, emissions: Tensor, transitions: Tensor, lengths: Sequence[int]) -> Tensor:
        posterior = forward_backward(emissions.detach().cpu().numpy(), transitions.detach().cpu().numpy(), lengths)
        marginals = torch.from_numpy(posterior.marginals).to(emissions)
        transition_counts = torch.from_numpy(posterior.transition_counts).to(emissions)
        ctx.save_for_backward(marginals, transition_counts)
        return torch.tensor(posterior.log_partition, dtype=torch.float64, device=emissions.device)

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Tensor) -> tuple[Tensor, Tensor, None]:
        (grad_output,) = grad_outputs
        marginals, transition_counts = ctx.saved_tensors
        return marginals * grad_output, transition_counts * grad_output, None


def decode_tags(tags: TagSet, crf: Crf | None, logits_by_note: Sequence[np.ndarray]) -> list[NDArray[np.int64]]:
    """Return the tag ids of each note's best valid sequence. A note's logits are (units, tags)."""
    paths = [logits.argmax(axis=1) for logits in logits_by_note]
    # Without a CRF, an argmax that is valid is already the best sequence.
    needs_viterbi = [
        index for index, path in enumerate(paths) if len(path) > 0 and (crf is not None or not _is_valid(tags, path))
    ]
    if not needs_viterbi:
        return paths

    selected_logits = [logits_by_note[index] for index in needs_viterbi]
    lengths = [len(logits) for logits in selected_logits]
    emissions, transitions = _decoding_scores(tags, crf, selected_logits, lengths)
    best_paths = unpack(viterbi(emissions, transitions, lengths), lengths)
    for index, path in zip(needs_viterbi, best_paths, strict=True):
        paths[index] = path
    return paths


def tag_probabilities(tags: TagSet, crf: Crf | None, logits_by_note: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Return, for each note, the marginal probabilities (units, tags) over all valid sequences."""
    lengths = [len(logits) for logits in logits_by_note]
    nonzero_lengths = [length for length in lengths if length > 0]
    if not nonzero_lengths:
        return list(logits_by_note)
    emissions, transitions = _decoding_scores(tags, crf, logits_by_note, nonzero_lengths)
    return unpack(forward_backward(emissions, transitions, nonzero_lengths).marginals, lengths)


def _is_valid(tags: TagSet, path: NDArray[np.int64]) -> bool:
    allowed = tags.allowed_transitions
    return bool(allowed[OUTSIDE, path[0]] and allowed[path[:-1], path[1:]].all())


def _decoding_scores(
    tags: TagSet, crf: Crf | None, logits_by_note: Sequence[np.ndarray], lengths: Sequence[int]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the packed emissions and the transitions. Without a CRF, every allowed transition scores 0."""
    logits = np.concatenate(logits_by_note)
    if crf is not None:
        return crf.decoding_scores(logits, lengths)
    transitions = np.where(tags.allowed_transitions, 0, -np.inf).astype(logits.dtype)
    logits[start_offsets(lengths)] += transitions[OUTSIDE]
    return logits, transitions
