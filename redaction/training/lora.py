"""Train the seq2seq detector with LoRA."""

from collections.abc import Sequence
from functools import partial
from random import Random
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from transformers import AutoTokenizer, BatchEncoding

from corpus.document import Document
from corpus.folding import fold
from pretrain.data.learning_rate import linear_schedule
from pretrain.distributed.ddp import DdpEngine
from pretrain.distributed.engine import parameter_groups
from pretrain.distributed.precision import resolve_precision
from pretrain.modeling.cpu_matmul import use_fastest_matmul
from pretrain.modeling.loading import load_config
from pretrain.modeling.memory import keep_freed_memory
from pretrain.settings import EncoderSettings
from redaction.detection.detectors.rules import RuleDetector
from redaction.detection.detectors.seq2seq import (
    MAX_PASSAGE_CHARACTERS,
    PromptBuilder,
    Seq2SeqDetector,
    format_answer,
    load_seq2seq,
)
from redaction.settings import FitSettings
from redaction.training.data import TrainingData
from redaction.training.prompt_examples import choose_examples, split_labelled_notes, train_leak_filter
from runkit.errors import UserError
from runkit.extras import import_extra
from runkit.progress import Progress, say
from tokenization.hub import ModelFolder, find_model

_MAX_UNKNOWN_CHARACTER_SHARE = 0.05
_NOTES_TO_CHECK = 200

_EPOCHS = 3
_BATCH_SIZE = 8
_LEARNING_RATE = 2e-3
_WARMUP_SHARE = 0.05
_WEIGHT_DECAY = 0.01
_MAX_GRAD_NORM = 1.0
_LORA_RANK = 16
# The other prompts have no examples, so that the model also works where no example is similar.
_PROMPTS_WITH_EXAMPLES_SHARE = 0.8
_IGNORED_LABEL = -100


class _TrainingPair(NamedTuple):
    prompt: str
    answer: str


def find_seq2seq_model(data: TrainingData) -> ModelFolder:
    """Return `--seq2seq-model`, after checking that it can read the notes. The weights are downloaded last."""
    for module in ("peft", "bm25s"):
        import_extra(module, "seq2seq", "The seq2seq detector")
    folder = find_model(data.settings.seq2seq_model, with_weights=False)
    if not folder.config().is_encoder_decoder:
        raise UserError(f"{folder.name} is not a seq2seq model. Choose one such as google-t5/t5-small.")
    unknown_share = _unknown_character_share(folder, data.mixed_epoch(1)[:_NOTES_TO_CHECK])
    if unknown_share > _MAX_UNKNOWN_CHARACTER_SHARE:
        raise UserError(
            f"{folder.name} has no token for {unknown_share:.0%} of the characters in these notes, so it cannot read "
            "or write their script. Choose another --seq2seq-model, such as google/mt5-small, or remove this detector."
        )
    folder = find_model(data.settings.seq2seq_model)
    load_config(folder, EncoderSettings(allow_pickle=data.settings.allow_pickle))
    return folder


def train_seq2seq(data: TrainingData, rules: RuleDetector) -> Seq2SeqDetector:
    """Train the seq2seq detector. `rules` help to mask the PHI in its prompts' examples."""
    model, tokenizer = load_seq2seq(find_seq2seq_model(data))
    prompt_builder = _make_prompt_builder(data, rules)
    notes = [note for epoch in range(_EPOCHS) for note in data.mixed_epoch(epoch)]
    passages = split_labelled_notes(notes, MAX_PASSAGE_CHARACTERS)
    batches = _make_batches(passages, prompt_builder, Random(data.settings.seed))
    model = _train_with_lora(model, tokenizer, batches, data.settings)
    types = sorted({span.type for passage in passages for span in passage.spans})
    return Seq2SeqDetector(model, tokenizer, prompt_builder, types)


def _unknown_character_share(folder: ModelFolder, notes: Sequence[Document]) -> float:
    tokenizer = AutoTokenizer.from_pretrained(folder.path, trust_remote_code=False)
    text = "".join("".join(fold(note.text).split()) for note in notes)
    unknown = {character for character in set(text) if tokenizer.unk_token_id in tokenizer(character)["input_ids"]}
    return sum(character in unknown for character in text) / len(text)


def _make_prompt_builder(data: TrainingData, rules: RuleDetector) -> PromptBuilder:
    # Negative epoch numbers give synthetic notes that the model does not train on.
    leak_filter = train_leak_filter([*data.synthetic_epoch(-1), *data.synthetic_epoch(-2)], rules)
    examples, num_rejected = choose_examples([*data.synthetic_epoch(-3), *data.labelled], rules, leak_filter)
    say(f"fit: {len(examples):,} masked prompt examples passed the check for remaining PHI; {num_rejected:,} did not")
    return PromptBuilder(examples)


def _make_batches(
    passages: Sequence[Document], prompt_builder: PromptBuilder, random: Random
) -> list[list[_TrainingPair]]:
    """Return batches in random order. The prompts in a batch have similar lengths, so they need little padding."""
    pairs = []
    for passage in passages:
        with_examples = random.random() < _PROMPTS_WITH_EXAMPLES_SHARE
        pairs.append(_TrainingPair(prompt_builder.build(passage.text, with_examples), format_answer(passage)))
    pairs.sort(key=lambda pair: len(pair.prompt) * random.uniform(0.8, 1.25))
    batches = [pairs[start : start + _BATCH_SIZE] for start in range(0, len(pairs), _BATCH_SIZE)]
    random.shuffle(batches)
    return batches


def _train_with_lora(model: Any, tokenizer: Any, batches: Sequence[list[_TrainingPair]], settings: FitSettings) -> Any:
    """Train LoRA adapters, and return the model with the adapters merged into its weights."""
    import peft

    keep_freed_memory()
    use_fastest_matmul(model)
    torch.manual_seed(settings.seed)
    lora_config = peft.LoraConfig(r=_LORA_RANK, lora_alpha=2 * _LORA_RANK, target_modules="all-linear")
    model = peft.get_peft_model(model, lora_config)
    # Each text is seen only once, so dropout would cost time and prevent no overfitting.
    model.eval()

    engine = _build_engine(model, settings)
    with Progress("seq2seq", len(batches)) as progress:
        for step, batch in enumerate(batches, 1):
            loss = engine.accumulate(_collate(batch, tokenizer).to(engine.device), 1.0, is_last=True)
            engine.step(_LEARNING_RATE * linear_schedule(step, len(batches), _WARMUP_SHARE))
            progress.advance(detail=f"loss {loss.item():.3f}")
    return model.merge_and_unload()


class _Seq2SeqLoss(nn.Module):
    """Gives a seq2seq model the interface that the engine expects: one batch in, and the loss as the first output."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, batch: BatchEncoding) -> tuple[Tensor]:
        return (self.model(**batch, use_cache=False).loss,)


def _build_engine(model: nn.Module, settings: FitSettings) -> DdpEngine:
    precision = resolve_precision(settings.precision)
    if precision == "fp16":  # T5 overflows in fp16.
        precision = "fp32"
    engine_settings = EncoderSettings.model_validate({"precision": precision, "max_grad_norm": _MAX_GRAD_NORM})
    adapter_parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    groups = parameter_groups(adapter_parameters, _WEIGHT_DECAY)
    # This keeps PyTorch's default epsilon. The engine's default optimizer has BERT's.
    make_optimizer = partial(torch.optim.AdamW, fused=True)
    return DdpEngine(_Seq2SeqLoss(model), groups, engine_settings, make_optimizer)


def _collate(batch: Sequence[_TrainingPair], tokenizer: Any) -> BatchEncoding:
    prompts = [pair.prompt for pair in batch]
    answers = [pair.answer for pair in batch]
    inputs = tokenizer(prompts, text_target=answers, padding=True, return_tensors="pt")
    labels = inputs["labels"]  # (batch, answer tokens)
    labels[labels == tokenizer.pad_token_id] = _IGNORED_LABEL
    return inputs
