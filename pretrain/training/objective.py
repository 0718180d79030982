"""The masked-language-model loss, computed only at the masked positions."""

from dataclasses import replace
from typing import Any

from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from pretrain.data.collator import IGNORE_INDEX, MicroBatch
from pretrain.distributed.precision import autocast
from pretrain.modeling.architectures import find_architecture
from pretrain.modeling.batch import PackedBatch
from pretrain.modeling.encoder import EAGER, encode_packed, forward_padded, runs_packed
from runkit.errors import first_line
from runkit.progress import say, warn


class MlmObjective(nn.Module):
    """Wrap a Hugging Face `...ForMaskedLM` model, so that it takes packed batches and returns their loss."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        # Evaluation batches vary in shape, so they always use the eager kernels.
        self._train_kernels = EAGER

    def forward(self, batch: MicroBatch) -> tuple[Tensor, Tensor | None]:
        """Return the summed loss and, in eval mode, the number of correct predictions.

        The loss is a sum because the caller divides it by the masked tokens of the whole global batch.
        """
        logits = self.logits(batch.packed)
        loss = cross_entropy(logits.float(), batch.labels, ignore_index=IGNORE_INDEX, reduction="sum")
        if self.training:
            return loss, None
        return loss, (logits.argmax(-1) == batch.labels).sum()

    def logits(self, batch: PackedBatch) -> Tensor:
        """Return the logits at the batch's output positions: (outputs, vocab_size)."""
        if architecture := find_architecture(self.model.config):
            kernels = self._train_kernels if self.training else EAGER
            return architecture.mlm_logits(self.model, encode_packed(self.model.base_model, batch, kernels))
        _, logits = forward_padded(self.model, self.model.get_output_embeddings(), batch)
        return logits

    def enable_activation_checkpointing(self) -> None:
        if runs_packed(self.model.config):
            self._train_kernels = replace(self._train_kernels, activation_checkpointing=True)
        else:
            # The method's name differs between the supported versions of transformers.
            enable = getattr(self.model, "activation_checkpointing_enable", self.model.gradient_checkpointing_enable)
            enable({"use_reentrant": True})

    def compile_for(self, example_batch: MicroBatch, precision: str) -> None:
        """Compile the layers for the shape of `example_batch`, by running it forward and backward."""
        self._train_kernels = self._train_kernels.compiled()
        try:
            with autocast(example_batch.labels.device, precision):
                loss, _ = self(example_batch)
            loss.backward()
        finally:
            self.zero_grad()

    def try_compile(self, example_batch: MicroBatch, precision: str) -> bool:
        """Call `compile_for`, and return whether that worked.

        A failure is only a warning, so that a machine without a C compiler can still train.
        """
        say("pretrain: compiling")
        eager_kernels = self._train_kernels
        try:
            self.compile_for(example_batch, precision)
        except Exception as error:
            warn(f"torch.compile failed ({first_line(error)}); training without it")
            self._train_kernels = eager_kernels
            return False
        return True
