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

from pretrain.encoder.forward import runs_packed
from pretrain.encoder.gpu_attention import flash_works
from pretrain.encoder.products import use_fastest_products
from pretrain.engines.base import DTYPES, Engine, parameter_groups, resolve_precision
from pretrain.engines.ddp import DdpEngine
from pretrain.engines.fitting import fit_rows
from pretrain.engines.team import Team
from pretrain.engines.zero import ZeroEngine
from pretrain.examples.batches import SLACK_ROWS, BatchMaker, Layout, MicroBatch
from pretrain.examples.schedule import Schedule
from pretrain.models import adopt_vocabulary, checked_config, load_model
from pretrain.settings import PretrainSettings
from pretrain.training.objective import MaskedObjective
from pretrain.training.steps import Trainer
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
    def checked(cls, tokens: AnyPath, model: AnyPath, settings: PretrainSettings) -> Self:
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

    def assemble(self, settings: PretrainSettings, team: Team, most_rows: int | None = None) -> Trainer:
        schedule = Schedule(self.store, settings)
        if settings.deterministic:
            os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
            torch.use_deterministic_algorithms(True)
        objective, has_head = self.objective(settings.seed)
        if not has_head:
            warn(f"{self.base.name} has no trained MLM head. It starts at random, so the loss will start high.")
        use_fastest_products(objective.to(team.device))
        if settings.activation_checkpointing:
            objective.recompute_activations()
        length, precision = self.store.max_length, resolve_precision(settings.precision)
        maker = BatchMaker(self.store, self.tokenizer, settings.mask_rate, Layout(team.rank, team.size, length))

        def full_rows(rows: int) -> MicroBatch:
            return maker.full_rows(rows + (SLACK_ROWS if team.device.type == "cuda" else 0)).to(team.device)

        pads = any(team.from_everyone(_pads(self.config, team.device, precision)))
        most_rows = most_rows or math.ceil(settings.batch_size / team.size)
        rows = settings.micro_batch_size or fit_rows(objective, full_rows, most_rows, length, team.device, precision)
        rows = min(team.from_everyone(rows))
        maker.layout = Layout.even(team.rank, team.size, schedule.batch_tokens, rows * length, pads)

        zero = os.environ.get(job.DEEPSPEED_CONFIG)
        is_compiled = _wants_compiling(settings, team, not pads and not zero) and objective.try_compiling(
            maker.blank(fixed_shape=True).to(team.device), precision
        )
        groups = parameter_groups(objective.parameters(), settings.weight_decay)
        engine: Engine = (
            ZeroEngine(objective, groups, settings, team, json.loads(zero))
            if zero
            else DdpEngine(objective, groups, settings)
        )
        engine.start(maker.blank(is_compiled).to(team.device))
        return Trainer(settings, self.config, self.store, team, engine, schedule, maker, rows, is_compiled)


def _pads(config: Any, device: torch.device, precision: str) -> bool:
    if not runs_packed(config):
        return True
    head_width = config.hidden_size // config.num_attention_heads
    return device.type == "cuda" and not flash_works(device, DTYPES[precision], head_width)


def _wants_compiling(settings: PretrainSettings, team: Team, is_possible: bool) -> bool:
    if settings.compile and not is_possible:
        warn("--compile has no effect here: it needs BERT, flash attention on a GPU, and no DeepSpeed")
    return is_possible and (team.device.type == "cuda" if settings.compile is None else settings.compile)
