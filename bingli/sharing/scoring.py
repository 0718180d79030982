"""Run an audit's tests on the checkpoint or on its base model.

An embedder has no MLM head. Anyone could add that of the model that it started from, so the audit does the same. An
embedder also gets a membership test of its own, on the loss that it was trained with.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.nn.functional import normalize
from transformers import AutoModelForMaskedLM

from bingli.sharing.audit_data import CorpusSample
from bingli.sharing.metrics import LabelledProbe, ProbeResults
from bingli.sharing.probes import score_probes
from pretrain.distributed.state import DistributedState
from pretrain.embeddings.folder import EmbedderFolder
from pretrain.embeddings.objective import pair_losses
from pretrain.embeddings.pairs import Cropper, find_negatives, pick_fields
from pretrain.embeddings.pooling import PooledEncoder
from pretrain.embeddings.settings import EmbedderSettings
from pretrain.modeling.cpu_matmul import use_fastest_matmul
from pretrain.modeling.loading import load_config, load_model
from pretrain.modeling.memory import keep_freed_memory
from pretrain.modeling.token_embeddings import adapt_embeddings
from pretrain.settings import EncoderSettings
from pretrain.training.objective import MlmObjective
from runkit.parallel import in_chunks
from runkit.progress import Progress
from tokenization.aligner import Aligner
from tokenization.hub import ModelFolder

_PAIRS_PER_PATIENT = 4
_BATCH_TOKENS = 2048


def load_masked_lm(folder: ModelFolder, tokenizer: Any, settings: EncoderSettings) -> tuple[MlmObjective, bool]:
    """Load a model with embeddings for the tokens of `tokenizer`. Return it, and whether its MLM head is trained."""
    torch.manual_seed(0)
    model, missing_weights = load_model(AutoModelForMaskedLM, folder, load_config(folder, settings))
    adapt_embeddings(model, folder, tokenizer)
    use_fastest_matmul(model)
    keep_freed_memory()
    return MlmObjective(model).to(DistributedState().device).eval(), not missing_weights


@dataclass(frozen=True)
class Scorer:
    """Tests one model, loaded with the audit's tokenizer and number of layers."""

    name: str
    folder: ModelFolder
    tokenizer: Any
    loading: EncoderSettings

    def score_probes(
        self, probes_by_corpus: Sequence[list[LabelledProbe]], head_from: ModelFolder | None = None
    ) -> list[ProbeResults] | None:
        """Return the results for each corpus, or None if the model's head is borrowed and was never trained."""
        masked_lm, has_head = load_masked_lm(head_from or self.folder, self.tokenizer, self.loading)
        if head_from:
            if not has_head:
                return None
            masked_lm.model.base_model.load_state_dict(self._load_encoder().model.state_dict(), strict=False)
        results = []
        for probes in probes_by_corpus:
            scores = score_probes(masked_lm, [labelled.probe for labelled in probes], f"audit, {self.name}")
            results.append(ProbeResults(probes, scores))
        return results

    def pair_losses(self, samples: Sequence[CorpusSample], training: EmbedderSettings) -> list[np.ndarray]:
        """Return, for each corpus, the contrastive loss of each seen and then of each unseen patient."""
        encoder = self._load_encoder()
        cropper = Cropper(Aligner(self.tokenizer), training.crop_length)
        losses = []
        with Progress(f"audit, {self.name}, pairs", len(samples) * _PAIRS_PER_PATIENT) as progress:
            for sample in samples:
                patients = [*sample.seen, *sample.unseen]
                rounds = []
                for number in range(_PAIRS_PER_PATIENT):
                    texts = [notes[number % len(notes)].text for notes in patients]
                    rounds.append(_pair_losses(encoder, cropper, texts, training.temperature, seed=number))
                    progress.advance()
                losses.append(np.mean(rounds, axis=0))
        return losses

    def _load_encoder(self) -> PooledEncoder:
        config = load_config(self.folder, self.loading)
        encoder = PooledEncoder.load(EmbedderFolder.find(self.folder.path), config, self.tokenizer)
        return encoder.to(DistributedState().device).eval()


@torch.inference_mode()
def _pair_losses(
    encoder: PooledEncoder, cropper: Cropper, texts: list[str], temperature: float, seed: int
) -> np.ndarray:
    """Return the loss on one pair from each text, with the other texts as its negatives."""
    rng = np.random.default_rng(seed)
    crops = cropper.crop([passage for text in texts for passage in pick_fields(text, rng)], rng)
    device = DistributedState().device
    vectors = torch.cat([encoder(encoder.pack(batch).to(device)) for batch in in_chunks(crops, len, _BATCH_TOKENS)])
    is_negative = find_negatives(crops, np.arange(len(texts), dtype=np.uint64), texts)
    losses = pair_losses(normalize(vectors).cpu(), torch.from_numpy(is_negative), temperature)
    return losses.view(-1, 2).mean(1).numpy()
