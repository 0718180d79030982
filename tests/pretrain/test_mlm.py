import json
import math
import shutil
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from transformers import AutoModelForMaskedLM, AutoTokenizer, BertModel, pipeline

import bingli
from pretrain.data.masking import WholeWordMasker
from pretrain.data.schedule import Schedule
from pretrain.distributed.state import DistributedState
from pretrain.modeling.encoder import Kernels
from pretrain.training.build import build_trainer
from pretrain.training.inputs import PretrainInputs
from tests.support.files import snapshot, write_jsonl
from tests.support.jobs import column, weights
from tests.support.models import write_bert, write_other


def heldout(out):
    return json.loads((out / "report.json").read_text())["heldout"]


def stock_batch(inputs, pieces, seed, epoch):
    """Mask the pieces, and pad them into the arguments of a stock model."""
    tokenizer = inputs.tokenizer
    masker = WholeWordMasker(tokenizer, 0.15)
    examples = [masker.mask(*inputs.store.piece(piece), seed, epoch, piece) for piece in pieces.tolist()]
    rows = [[tokenizer.cls_token_id, *example.input_ids.tolist(), tokenizer.sep_token_id] for example in examples]
    batch = dict(tokenizer.pad({"input_ids": rows}, return_tensors="pt"))
    batch["labels"] = torch.full_like(batch["input_ids"], -100)
    for row, example in enumerate(examples):
        batch["labels"][row, 1:][example.masked_positions] = torch.from_numpy(example.labels)
    return batch


def test_training_lowers_the_heldout_loss_and_gives_a_plain_checkpoint(train, tokens, tmp_path):
    out = train(max_steps=40, layers=1)
    assert heldout(out)["after"]["loss"] < heldout(out)["before"]["loss"] - 0.3
    assert heldout(out)["after"]["masked_tokens"] == heldout(out)["before"]["masked_tokens"]
    model, loading = AutoModelForMaskedLM.from_pretrained(out / "model", output_loading_info=True)
    assert model.config.num_hidden_layers == 1 and not any(loading.values())
    assert len(pipeline("fill-mask", model=str(out / "model"))("行CT检[MASK]")) == 5
    card = (out / "model" / "README.md").read_text()
    assert f"{heldout(out)['after']['loss']:.4f}" in card and str(tmp_path.parent) not in card
    assert json.loads((tokens / "manifest.json").read_text())["inputs"]["corpus"] in card


def test_each_step_is_logged_in_both_places(train):
    out = train(eval_every=4)
    assert column(out, "step") == [1, 2, 3, 4, 5, 6] and column(out, "seconds_left")[-1] == 0
    for name in ("lr", "tokens", "seconds", "tokens_per_second", "utilisation", "grad_norm"):
        assert min(column(out, name)) > 0
    events = EventAccumulator(str(out / "tensorboard")).Reload()
    assert [event.value for event in events.Scalars("train/loss")] == pytest.approx(column(out, "loss"))
    assert [event.step for event in events.Scalars("heldout/loss")] == [0, 4, 6]


def test_two_steps_equal_those_of_stock_transformers(train, tokens, bert):
    """Checks the labels' positions, the loss, clipping, AdamW's settings and the export together."""
    values = {"batch_size": 4, "max_steps": 2, "learning_rate": 1e-2, "dropout": 0, "weight_decay": 0.5}
    values |= {"adam_beta1": 0.5, "adam_beta2": 0.6, "adam_epsilon": 1e-4}
    settings = bingli.PretrainSettings(**values, max_grad_norm=0.1)
    inputs = PretrainInputs.open(tokens, bert, settings)
    model, _ = inputs.load_base_model(seed=0)
    decayed = [parameter for parameter in model.parameters() if parameter.ndim == 2]
    others = [parameter for parameter in model.parameters() if parameter.ndim == 1]
    groups = [{"params": decayed, "weight_decay": 0.5}, {"params": others, "weight_decay": 0}]
    optimizer = torch.optim.AdamW(groups, betas=(0.5, 0.6), eps=1e-4)
    schedule = Schedule(inputs.store, settings)
    losses = []
    for number, learning_rate in [(1, 1e-2 * 2 / 3), (2, 1e-2 / 3)]:
        loss = model(**stock_batch(inputs, schedule.step(number).pieces, seed=0, epoch=1)).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 0.1)
        for group in optimizer.param_groups:
            group["lr"] = learning_rate
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())

    out = train(**values, max_grad_norm=0.1)
    assert column(out, "loss") == pytest.approx(losses, abs=1e-4)
    for name, weight in weights(out).items():
        torch.testing.assert_close(weight, model.state_dict()[name], atol=2e-4, rtol=0)


def test_the_heldout_metrics_equal_those_of_stock_transformers(train, tokens):
    out = train(max_steps=30, seed=5, mask_rate=0.4)
    inputs = PretrainInputs.open(tokens, out, bingli.PretrainSettings())
    batch = stock_batch(inputs, Schedule(inputs.store, bingli.PretrainSettings()).heldout_pieces, seed=0, epoch=0)
    output = AutoModelForMaskedLM.from_pretrained(out / "model")(**batch)
    is_masked = batch["labels"] != -100
    accuracy = (output.logits.argmax(-1) == batch["labels"])[is_masked].float().mean().item()
    expected = {"loss": output.loss.item(), "accuracy": accuracy, "masked_tokens": is_masked.sum().item()}
    assert accuracy > 0 and heldout(out)["after"] == pytest.approx(expected, abs=1e-4)


def test_every_step_trains_with_new_dropout_and_every_epoch_with_new_masks(tokens, bert):
    settings = bingli.PretrainSettings(batch_size=4, learning_rate=1e-30)
    trainer = build_trainer(PretrainInputs.open(tokens, bert, settings), settings, DistributedState())
    trainer.evaluate()
    step, batches = trainer.load_step(1)
    losses = [trainer.train_step(replace(step, number=number), batches)[0].item() for number in (1, 2, 1)]
    assert losses[0] == losses[2] != losses[1]

    trainer.schedule.step = lambda number: replace(step, epoch=2)
    assert not torch.equal(trainer.load_step(1)[1][0].packed.input_ids, batches[0].packed.input_ids)


@pytest.mark.parametrize("rows", [1, 2])
def test_micro_batches_do_not_change_the_result(train, rows):
    whole, split = train("whole", dropout=0, micro_batch_size=4), train("split", dropout=0, micro_batch_size=rows)
    for name in ("loss", "lr", "grad_norm"):
        assert column(split, name) == pytest.approx(column(whole, name), abs=1e-5)


def test_compiling_uses_a_few_fixed_graphs_and_changes_no_loss(train, monkeypatch):
    graphs, compiled = [], Kernels.compiled
    monkeypatch.setattr(
        Kernels, "compiled", lambda self: compiled(self, lambda graph, _: graphs.append(graph) or graph)
    )
    torch.compiler.reset()
    plain, fixed = train("plain", dropout=0, max_steps=20), train("fixed", dropout=0, max_steps=20, compile=True)
    assert column(fixed, "loss") == pytest.approx(column(plain, "loss"), abs=1e-4)
    assert len(graphs) == 4


def test_a_failed_compile_falls_back(train, monkeypatch, capsys):
    compiled = Kernels.compiled
    monkeypatch.setattr(Kernels, "compiled", lambda self: compiled(self, lambda *_: 1 / 0))
    torch.compiler.reset()
    assert len(column(train(compile=True), "loss")) == 6
    assert "training without it" in capsys.readouterr().err


@pytest.mark.slow
def test_the_real_compiler_changes_no_loss(train, capsys):
    torch.compiler.reset()
    assert column(train("a", dropout=0, compile=True), "loss") == pytest.approx(
        column(train("b", dropout=0), "loss"), abs=1e-4
    )
    assert "warning" not in capsys.readouterr().err


def test_bf16_follows_fp32_closely(train):
    exact, rounded = column(train("a", dropout=0), "loss"), column(train("b", dropout=0, precision="bf16"), "loss")
    assert rounded != exact and rounded == pytest.approx(exact, abs=0.05)


@pytest.mark.parametrize("architecture", ["xlm-roberta", "modernbert", "electra"])
def test_other_architectures_train(train, tmp_path, corpus_folder, hospitals, architecture):
    model = write_other(tmp_path / "model", architecture, (hospitals / "lakeside-train.jsonl").read_text())
    tokens = bingli.tokenize_corpus(corpus_folder, tmp_path / "tokens", model)
    out = train(tokens=tokens, model=model, max_steps=20, layers=1, activation_checkpointing=True)
    assert heldout(out)["after"]["loss"] < heldout(out)["before"]["loss"]
    assert AutoModelForMaskedLM.from_pretrained(out / "model").config.model_type == architecture
    attention = json.loads((out / "report.json").read_text())["attention"]
    assert attention == ("stock-padded" if architecture == "electra" else "cpu-per-document")


@pytest.mark.parametrize("unused", [99, 0])
def test_new_entries_start_from_their_look_alikes(tmp_path, corpus_folder, unused):
    model = write_bert(tmp_path / "model", "患者", unused=unused)
    tokens = bingli.tokenize_corpus(corpus_folder, tmp_path / "tokens", model)
    loaded, _ = PretrainInputs.open(tokens, model, bingli.PretrainSettings()).load_base_model(seed=0)
    new, plain = AutoTokenizer.from_pretrained(tokens / "tokenizer").convert_tokens_to_ids(["“", '"'])
    table = loaded.get_output_embeddings().weight
    assert new != plain
    assert torch.equal(table[new], table[plain])
    assert len(loaded.cls.predictions.bias) == len(table)


def test_a_missing_head_is_announced_before_training(train, tmp_path, corpus_folder, capsys):
    model = write_bert(tmp_path / "model", "患者", model_class=BertModel)
    train(tokens=bingli.tokenize_corpus(corpus_folder, tmp_path / "tokens", model), model=model)
    messages = capsys.readouterr().err
    assert messages.index("no trained MLM head") < messages.index("held-out loss before")


@pytest.mark.parametrize("texts", [["无"], ["无", "有"]])
def test_a_corpus_of_next_to_nothing_never_gives_nan(cli, tmp_path, bert, texts):
    cli("corpus", write_jsonl(tmp_path / "a.jsonl", texts), "--min-chars", 0, "--out", tmp_path / "corpus")
    cli("tokenize", tmp_path / "corpus", "--model", bert, "--out", tmp_path / "tokens")
    result = cli("pretrain", tmp_path / "tokens", "--model", bert, "--max-steps", 2, "--out", tmp_path / "out")
    if len(texts) == 1:
        assert result.refused("too little")
    else:
        assert [math.isfinite(loss) for loss in column(tmp_path / "out", "loss")] == [True, True]


def test_a_pickle_is_opened_only_on_request(cli, tmp_path, tokens, bert):
    model = shutil.copytree(bert, tmp_path / "model")
    torch.save(load_file(model / "model.safetensors"), model / "pytorch_model.bin")
    (model / "model.safetensors").unlink()
    command = ("pretrain", tokens, "--model", model, "--max-steps", 1, "--batch-size", 2, "--out", tmp_path / "out")
    assert cli(*command).refused("--allow-pickle")
    assert cli(*command, "--allow-pickle").code == 0 and weights(tmp_path / "out")


def test_bad_input_leaves_an_earlier_run_whole(cli, train, tmp_path, tokens, bert):
    before = snapshot(train())
    broken = shutil.copytree(bert, tmp_path / "broken")
    (broken / "model.safetensors").write_bytes(b"cut short")
    command = ("pretrain", tokens, "--out", tmp_path / "out", "--overwrite", "--model")
    assert cli(*command, broken).refused("do not load")
    assert cli(*command, write_bert(tmp_path / "other", "别")).refused("another vocabulary")
    assert cli(*command, bert, "--layers", 3).refused("has 2 layers")
    assert cli(*command, bert, "--batch-size", 0).refused("--batch-size")
    assert cli(*command, tmp_path / "out").refused("would replace it")
    assert snapshot(tmp_path / "out") == before
