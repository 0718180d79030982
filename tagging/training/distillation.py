"""Make a small copy of a transformer tagger, which learns from that tagger's soft labels as well as from the tags."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from pretrain.modeling.batch import PackedBatch
from pretrain.modeling.pruning import PrunedShape, prune_encoder
from tagging.models.token_classifier import Example
from tagging.models.transformer import TransformerTokenClassifier

# The teacher's share of the loss. The rest is the tags'.
_SOFT_LABEL_WEIGHT = 0.5


class StudentTokenClassifier(TransformerTokenClassifier):
    """A pruned tagger in training. It reads the same windows as its teacher, which runs on every batch."""

    # A function and not a module, so that the teacher's weights are neither trained nor saved.
    _run_teacher: Callable[[Sequence[Any]], tuple[Tensor, Tensor]]

    @classmethod
    def from_tagger(
        cls,
        source: TransformerTokenClassifier,
        teacher: TransformerTokenClassifier,
        shape: PrunedShape,
        sample_texts: Sequence[str],
    ) -> Self:
        """Prune a copy of `source`, keeping what matters on `sample_texts`. `teacher` is `source` or its int8 form."""
        student = cls(source.tags, source.options, deepcopy(source.model), source.tokenizer)
        student.load_state_dict(source.state_dict())
        student._run_teacher = teacher.eval().forward_windows

        windows = [window for windows in source.make_windows(sample_texts) for window in windows]
        ids = [window.ids for window in windows]
        sample = PackedBatch.from_documents(ids, [window.output_positions for window in windows])
        prune_encoder(student.model.base_model, shape, sample.to(source.device))
        student.model.base_model.embeddings.requires_grad_(False)
        for layer in student.modules():
            if isinstance(layer, torch.nn.Dropout):
                layer.p = 0.0  # No note is seen twice in the same form.
        return student

    def forward(self, examples: Sequence[Example]) -> tuple[Tensor]:
        windows: list[Any] = [example.window for example in examples]
        with torch.no_grad():
            teacher_logits, _ = self._run_teacher(windows)
        logits = self.forward_windows(windows)[0].float()  # (characters, tags)
        soft_loss = cross_entropy(logits, teacher_logits.float().softmax(dim=1), reduction="sum")
        tag_loss = cross_entropy(logits, self.to_tensor([example.tag_ids for example in examples]), reduction="sum")
        return (_SOFT_LABEL_WEIGHT * soft_loss + (1 - _SOFT_LABEL_WEIGHT) * tag_loss,)
