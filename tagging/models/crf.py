"""A linear-chain CRF over legal BIO sequences, and decoding with or without one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from tagging.models.chains import best_paths, posterior
from tagging.tags import OUTSIDE, TagSet


class Crf(nn.Module):
    legal: Tensor

    def __init__(self, tags: TagSet) -> None:
        super().__init__()
        count = len(tags.names)
        self.transitions = nn.Parameter(torch.zeros(count, count))
        self.opening, self.closing = nn.Parameter(torch.zeros(count)), nn.Parameter(torch.zeros(count))
        self.register_buffer("legal", torch.from_numpy(tags.legal), persistent=False)

    def loss(self, logits: Tensor, tags: Tensor, lengths: Sequence[int]) -> Tensor:
        """The summed negative log-likelihood of sequences that are laid end to end."""
        ends = torch.tensor(lengths, device=logits.device).cumsum(0)
        firsts = ends - ends.diff(prepend=ends.new_zeros(1))
        # A window that begins inside a span does not begin its note.
        begins_note = self.legal[OUTSIDE, tags[firsts]]
        scores, transitions = self._scores(logits, firsts[begins_note], ends - 1)
        goes_on = torch.ones_like(tags, dtype=torch.bool).index_fill(0, firsts, False)[1:]
        gold = scores.gather(1, tags[:, None]).double().sum() + transitions[tags[:-1][goes_on], tags[1:][goes_on]].sum()
        return (_LogPartition.apply(scores, transitions, lengths) - gold).float()

    @torch.no_grad()
    def chain(self, logits: np.ndarray, lengths: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """The scores and transitions of whole notes."""
        device, ends = self.legal.device, np.cumsum(lengths)
        tensors = (torch.from_numpy(each).to(device) for each in (logits, ends - lengths, ends - 1))
        scores, transitions = self._scores(*tensors)
        return scores.cpu().numpy(), transitions.cpu().numpy()

    def _scores(self, logits: Tensor, firsts: Tensor, lasts: Tensor) -> tuple[Tensor, Tensor]:
        opening = self.opening.masked_fill(~self.legal[OUTSIDE], -torch.inf)
        scores = logits.index_add(0, firsts, opening.expand(len(firsts), -1))
        scores = scores.index_add(0, lasts, self.closing.expand(len(lasts), -1))
        return scores, self.transitions.masked_fill(~self.legal, -torch.inf)


class _LogPartition(torch.autograd.Function):
    """Its gradients are the marginals, so no graph of the time steps is kept."""

    @staticmethod
    def forward(ctx: Any, scores: Tensor, transitions: Tensor, lengths: Sequence[int]) -> Tensor:
        found = posterior(scores.detach().cpu().numpy(), transitions.detach().cpu().numpy(), lengths)
        ctx.save_for_backward(*(torch.from_numpy(each).to(scores) for each in found[1:]))
        return torch.tensor(found.log_partition, dtype=torch.float64, device=scores.device)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        return *(each * gradients[0] for each in ctx.saved_tensors), None


def best_tags(tags: TagSet, crf: Crf | None, logits: Sequence[np.ndarray]) -> list[NDArray[np.int64]]:
    """The best legal sequence for each note's (units, tags)."""
    found = [each.argmax(axis=1) for each in logits]
    doubtful = [
        index
        for index, best in enumerate(found)
        if len(best) and (crf or not (tags.legal[OUTSIDE, best[0]] and tags.legal[best[:-1], best[1:]].all()))
    ]
    if doubtful:
        lengths = [len(logits[index]) for index in doubtful]
        paths = best_paths(*_chain(tags, crf, np.concatenate([logits[index] for index in doubtful]), lengths), lengths)
        for index, path in zip(doubtful, np.split(paths, np.cumsum(lengths)[:-1]), strict=True):
            found[index] = path
    return found


def tag_probabilities(tags: TagSet, crf: Crf | None, logits: Sequence[np.ndarray]) -> list[np.ndarray]:
    """For each note, each unit's share of all legal sequences."""
    lengths = [len(each) for each in logits if len(each)]
    if not lengths:
        return list(logits)
    marginals = posterior(*_chain(tags, crf, np.concatenate(logits), lengths), lengths).marginals
    return np.split(marginals, np.cumsum([len(each) for each in logits])[:-1])


def _chain(tags: TagSet, crf: Crf | None, logits: np.ndarray, lengths: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    if crf:
        return crf.chain(logits, lengths)
    penalty = np.where(tags.legal, 0, -np.inf).astype(logits.dtype)
    logits[np.cumsum(lengths) - lengths] += penalty[OUTSIDE]
    return logits, penalty
