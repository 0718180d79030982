"""Check a run's inputs and put its parts together."""

import json
import math
import os
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
from transformers import AutoModelForMaskedLM

from pretrain.data.collator import SLACK_ROWS, Layout, MicroBatch, MlmCollator
from pretrain.data.schedule import Schedule
from pretrain.distributed.ddp import DdpEngine
from pretrain.distributed.engine import DTYPES, Engine, parameter_groups, resolve_precision
from pretrain.distributed.state import DistributedState
from pretrain.distributed.zero import ZeroEngine
from pretrain.modeling.cpu_matmul import use_fastest_products
from pretrain.modeling.encoder import runs_packed
from pretrain.modeling.gpu_attention import flash_works
from pretrain.modeling.loading import adopt_vocabulary, checked_config, load_model
from pretrain.settings import PretrainSettings
from pretrain.training.batch_size import fit_rows
from pretrain.training.objective import MaskedObjective
from pretrain.training.trainer import Trainer
from runkit import job
from runkit.errors import UserError
from runkit.files import AnyPath
from runkit.progress import warn
from tokenization.hub import ModelFolder, find_model, longest_input
from tokenization.shards import TokenStore
from tokenization.vocabulary import extends, load_tokenizer


@dataclass(frozen=True)
class Ingredients:
    store: TokenStore
    tokenizer: Any
    base: ModelFolder
    config: Any

    @classmethod
    def from_settings(cls, tokens: AnyPath, model: AnyPath, settings: PretrainSettings) -> Self:
        store, base = TokenStore(Path(tokens)), find_model(model)
        config, tokenizer = checked_config(base, settings), load_tokenizer(store.tokenizer_folder)
        if not extends(tokenizer, load_tokenizer(base.path)):
            raise UserError(
                f"{tokens} was tokenized with another vocabulary than {base.name}'s. "
                "Give `tokenize` and `pretrain` the same --model."
            )
        if store.max_length > (limit := longest_input(config)):
            raise UserError(f"{base.name} takes at most {limit} tokens. Tokenize again with --max-length {limit}.")
        if tokenizer.mask_token_id is None:
            raise UserError(f"{base.name} has no mask token, so it is not a masked language model. Name another.")
        return cls(store, tokenizer, base, config)

    def objective(self, seed: int) -> tuple[MaskedObjective, bool]:
        """The base model, and whether its MLM head is trained."""
        torch.manual_seed(seed)
        model, fresh = load_model(AutoModelForMaskedLM, self.base, deepcopy(self.config))
        adopt_vocabulary(model, self.base, self.tokenizer)
        return MaskedObjective(model).train(), not fresh

    def assemble(
        self, settings: PretrainSettings, distributed: DistributedState, most_rows: int | None = None
    ) -> Trainer:
        schedule = Schedule(self.store, settings)
        if settings.deterministic:
            os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
            torch.use_deterministic_algorithms(True)
        objective, has_head = self.objective(settings.seed)
        if not has_head:
            warn(f"{self.base.name} has no trained MLM head. It starts at random, so the loss will start high.")
        use_fastest_products(objective.to(distributed.device))
        if settings.activation_checkpointing:
            objective.recompute_activations()
        length, precision = self.store.max_length, resolve_precision(settings.precision)
        maker = MlmCollator(
            self.store, self.tokenizer, settings.mask_rate, Layout(distributed.rank, distributed.world_size, length)
        )

        def full_rows(rows: int) -> MicroBatch:
            return maker.full_rows(rows + (SLACK_ROWS if distributed.device.type == "cuda" else 0)).to(
                distributed.device
            )

        pads = any(distributed.all_gather_object(_pads(self.config, distributed.device, precision)))
        most_rows = most_rows or math.ceil(settings.batch_size / distributed.world_size)
        rows = settings.micro_batch_size or fit_rows(
            objective, full_rows, most_rows, length, distributed.device, precision
        )
        rows = min(distributed.all_gather_object(rows))
        maker.layout = Layout.even(distributed.rank, distributed.world_size, schedule.batch_tokens, rows * length, pads)

        zero = os.environ.get(job.DEEPSPEED_CONFIG)
        is_compiled = _wants_compiling(settings, distributed, not pads and not zero) and objective.try_compiling(
            maker.blank(fixed_shape=True).to(distributed.device), precision
        )
        groups = parameter_groups(objective.parameters(), settings.weight_decay)
        engine: Engine = (
            ZeroEngine(objective, groups, settings, distributed, json.loads(zero))
            if zero
            else DdpEngine(objective, groups, settings)
        )
        engine.start(maker.blank(is_compiled).to(distributed.device))
        return Trainer(settings, self.config, self.store, distributed, engine, schedule, maker, rows, is_compiled)


def _pads(config: Any, device: torch.device, precision: str) -> bool:
    if not runs_packed(config):
        return True
    head_width = config.hidden_size // config.num_attention_heads
    return device.type == "cuda" and not flash_works(device, DTYPES[precision], head_width)


def _wants_compiling(settings: PretrainSettings, distributed: DistributedState, is_possible: bool) -> bool:
    if settings.compile and not is_possible:
        warn("--compile has no effect here: it needs BERT, flash attention on a GPU, and no DeepSpeed")
    return is_possible and (distributed.device.type == "cuda" if settings.compile is None else settings.compile)
