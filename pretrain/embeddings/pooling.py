"""An encoder that returns one vector for each of its inputs."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModel

from pretrain.embeddings.folder import EmbedderFolder
from pretrain.modeling.batch import PackedBatch, Segments
from pretrain.modeling.cpu_matmul import use_fastest_matmul
from pretrain.modeling.encoder import Kernels, encode_packed, runs_packed
from pretrain.modeling.loading import load_model
from pretrain.modeling.token_embeddings import adapt_embeddings


class PooledEncoder(nn.Module):
    """A Hugging Face base model, followed by "mean", "cls" or "max" pooling."""

    def __init__(self, model: Any, pooling: str) -> None:
        super().__init__()
        self.model = model
        self.pooling = pooling
        self._kernels = Kernels()

    @classmethod
    def load(cls, folder: EmbedderFolder, config: Any, tokenizer: Any) -> Self:
        """Load the encoder, with an embedding for each token of `tokenizer`."""
        # BERT's unused pooler may be initialised at random, and is saved with the model.
        torch.manual_seed(0)
        model, _ = load_model(AutoModel, folder.encoder, config)
        adapt_embeddings(model, folder.encoder, tokenizer)
        if pooler := getattr(model, "pooler", None):
            pooler.requires_grad_(False)
        use_fastest_matmul(model)
        return cls(model, folder.pooling)

    def enable_activation_checkpointing(self) -> None:
        if runs_packed(self.model.config):
            self._kernels = Kernels(activation_checkpointing=True)
        else:
            self.model.gradient_checkpointing_enable({"use_reentrant": True})

    def pack(self, inputs: Sequence[NDArray[np.integer]]) -> PackedBatch:
        """Pack token ids that include their special tokens."""
        positions = [np.arange(1 if self.pooling == "cls" else len(ids)) for ids in inputs]
        return PackedBatch.from_documents(inputs, positions)

    def forward(self, batch: PackedBatch) -> Tensor:
        """Return (documents, width) in fp32."""
        if runs_packed(self.model.config):
            states = encode_packed(self.model, batch, self._kernels)
        else:
            states = self._encode_padded(batch)
        return pool(states.float(), batch.output_segments, self.pooling)

    def _encode_padded(self, batch: PackedBatch) -> Tensor:
        documents = list(batch.input_ids.split(batch.documents.lengths))
        input_ids = pad_sequence(documents, batch_first=True, padding_value=self.model.config.pad_token_id or 0)
        is_token = (
            torch.arange(input_ids.shape[1], device=input_ids.device) < batch.documents.cu_seqlens.diff()[:, None]
        )
        states = self.model(input_ids=input_ids, attention_mask=is_token.long()).last_hidden_state
        return states[is_token][batch.output_positions]


def pool(states: Tensor, segments: Segments, pooling: str) -> Tensor:
    """Reduce each segment of `states` (outputs, width) to one vector. For "cls", a segment has only that token."""
    return torch.segment_reduce(states, "max" if pooling == "max" else "mean", offsets=segments.cu_seqlens.long())
