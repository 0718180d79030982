"""Train the seq2seq detector with LoRA."""

from collections.abc import Sequence
from random import Random
from typing import Any

import torch
from transformers import AutoTokenizer

from corpus.document import Document
from corpus.folding import fold
from pretrain.data.schedule import linear_schedule
from pretrain.distributed.engine import autocast, resolve_precision
from pretrain.modeling.cpu_matmul import use_fastest_products
from pretrain.modeling.loading import checked_config
from pretrain.modeling.memory import keep_freed_memory
from pretrain.settings import EncoderSettings
from redaction.detection.detectors.rules import RuleDetector
from redaction.detection.detectors.seq2seq import LONGEST_PASSAGE, NOTHING, Prompter, Seq2SeqDetector, load_seq2seq
from redaction.training.data import TrainingData
from redaction.training.encoder import training_precision
from redaction.training.exemplars import choose_examples, learn_gate, pieces
from runkit.errors import UserError
from runkit.extras import import_extra
from runkit.progress import Progress, say
from tokenization.hub import ModelFolder, find_model

_MOST_UNKNOWN = 0.05
_ROUNDS, _BATCH, _RATE, _RANK = 3, 8, 2e-3, 16
# Some prompts go without, so that it also works where no example fits.
_WITH_EXAMPLES = 0.8


def checked_seq2seq(material: TrainingData) -> ModelFolder:
    for module in ("peft", "bm25s"):
        import_extra(module, "seq2seq", "The seq2seq detector")
    folder = find_model(material.settings.seq2seq_model, with_weights=False)
    if not folder.config().is_encoder_decoder:
        raise UserError(f"{folder.name} is not a seq2seq model. Name one such as google-t5/t5-small.")
    tokenizer = AutoTokenizer.from_pretrained(folder.path, trust_remote_code=False)
    text = "".join("".join(fold(note.text).split()) for note in material.mixed(1)[:200])
    unknown = {each for each in set(text) if tokenizer.unk_token_id in tokenizer(each)["input_ids"]}
    if (share := sum(each in unknown for each in text) / len(text)) > _MOST_UNKNOWN:
        raise UserError(
            f"{folder.name} has no token for {share:.0%} of these notes' characters, so it can neither read nor write "
            "their script. Name another --seq2seq-model, such as google/mt5-small, or leave this detector out."
        )
    folder = find_model(material.settings.seq2seq_model)
    checked_config(folder, EncoderSettings(allow_pickle=material.settings.allow_pickle))
    return folder


def learn_seq2seq(material: TrainingData, rules: RuleDetector) -> Seq2SeqDetector:
    model, tokenizer = load_seq2seq(checked_seq2seq(material))
    gate = learn_gate([*material.generated_round(-1), *material.generated_round(-2)], rules)
    examples, rejected = choose_examples([*material.generated_round(-3), *material.labelled], rules, gate)
    say(f"fit: {len(examples):,} scrubbed examples passed the gate, and {rejected:,} did not")
    prompter, random = Prompter(examples), Random(material.settings.seed)
    parts = [part for number in range(_ROUNDS) for part in pieces(material.mixed(number), LONGEST_PASSAGE)]
    pairs = [(prompter.prompt(part.text, random.random() < _WITH_EXAMPLES), _answer(part)) for part in parts]
    pairs.sort(key=lambda pair: len(pair[0]) * random.uniform(0.8, 1.25))
    batches = [pairs[start : start + _BATCH] for start in range(0, len(pairs), _BATCH)]
    random.shuffle(batches)
    torch.manual_seed(material.settings.seed)
    # T5 overflows in fp16.
    precision = resolve_precision(training_precision(material.settings)).replace("fp16", "fp32")
    types = sorted({span.type for part in parts for span in part.spans})
    return Seq2SeqDetector(_tuned(model, tokenizer, batches, precision), tokenizer, prompter, types)


def _answer(piece: Document) -> str:
    items = (f"{kind.lower()}: {piece.text[start:end]}" for start, end, kind in piece.spans)
    return " ; ".join(dict.fromkeys(items)) or NOTHING


def _tuned(model: Any, tokenizer: Any, batches: Sequence[Sequence[tuple[str, str]]], precision: str) -> Any:
    import peft

    keep_freed_memory()
    use_fastest_products(model)
    # Left in evaluation mode: in one pass over fresh text, dropout costs time and prevents nothing.
    model = peft.get_peft_model(
        model, peft.LoraConfig(r=_RANK, lora_alpha=2 * _RANK, target_modules="all-linear")
    ).eval()
    trained = [each for each in model.parameters() if each.requires_grad]
    optimizer = torch.optim.AdamW(trained, fused=True)
    with Progress("seq2seq", len(batches)) as progress:
        for step, batch in enumerate(batches, 1):
            prompts, answers = map(list, zip(*batch, strict=True))
            inputs = tokenizer(prompts, text_target=answers, padding=True, return_tensors="pt").to(model.device)
            inputs["labels"][inputs["labels"] == tokenizer.pad_token_id] = -100
            with autocast(model.device, precision):
                loss = model(**inputs, use_cache=False).loss
            loss.backward()
            torch.nn.utils.clip_grad_norm_(trained, 1.0)
            optimizer.param_groups[0]["lr"] = _RATE * linear_schedule(step, len(batches), 0.05)
            optimizer.step()
            optimizer.zero_grad()
            progress.advance(detail=f"loss {loss.item():.3f}")
    return model.merge_and_unload()
