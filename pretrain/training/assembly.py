"""Check a run's inputs and put its parts together."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
from transformers import AutoModelForMaskedLM

from pretrain.models import adopt_vocabulary, checked_config, load_model
from pretrain.settings import PretrainSettings
from pretrain.training.batches import BatchMaker, Layout
from pretrain.training.engine import Engine, parameter_groups
from pretrain.training.loop import Training
from pretrain.training.objective import MaskedObjective
from pretrain.training.schedule import Schedule
from pretrain.training.team import Team
from runkit.errors import UserError
from runkit.files import AnyPath
from runkit.progress import warn
from tokenization.hub import ModelFolder, find_model, longest_input
from tokenization.shards import TokenStore
from tokenization.vocabulary import extends, load_tokenizer

_MICRO_TOKENS = 4096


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

    def assemble(self, settings: PretrainSettings, team: Team) -> Training:
        schedule = Schedule(self.store, settings)
        torch.manual_seed(settings.seed)
        model, fresh = load_model(AutoModelForMaskedLM, self.base, self.config)
        if fresh:
            warn(f"{self.base.name} has no trained MLM head. It starts at random, so the loss will start high.")
        adopt_vocabulary(model, self.base, self.tokenizer)
        objective = MaskedObjective(model).train()
        engine = Engine(objective, parameter_groups(objective.parameters(), settings.weight_decay), settings)
        rows = settings.micro_batch_size or max(_MICRO_TOKENS // self.store.max_length, 1)
        layout = Layout(team.rank, team.size, rows * self.store.max_length)
        maker = BatchMaker(self.store, self.tokenizer, settings.mask_rate, layout)
        return Training(settings, team, engine, schedule, maker)
