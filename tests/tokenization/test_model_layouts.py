"""Model folders as Chinese users have them: they load, or the message names the real cause."""

import json
import shutil

import pytest
import torch
import transformers
from safetensors.torch import load_file

import bingli
from tests.support.jobs import column
from tests.support.models import SMALL, write_other
from tokenization.vocabulary import load_tokenizer

SETTINGS = bingli.PretrainSettings(batch_size=2, max_steps=2, allow_pickle=True)


def write_vocab(bert, folder):
    folder.mkdir(exist_ok=True)
    vocabulary = load_tokenizer(bert).get_vocab()
    (folder / "vocab.txt").write_text(
        "".join(f"{token}\n" for token in sorted(vocabulary, key=vocabulary.get)), "utf-8"
    )
    return len(vocabulary)


def write_archive(bert, folder, config_name, is_pickled=True, **config_changes):
    """Write the weights of `bert` with only a configuration and vocab.txt. A change to None removes a key."""
    write_vocab(bert, folder)
    config = json.loads((bert / "config.json").read_text()) | config_changes
    (folder / config_name).write_text(json.dumps({key: value for key, value in config.items() if value is not None}))
    if is_pickled:
        torch.save(load_file(bert / "model.safetensors"), folder / "pytorch_model.bin")
    else:
        shutil.copy(bert / "model.safetensors", folder)
    return folder


@pytest.mark.parametrize(
    ("config_name", "model_type", "is_pickled"),
    [
        ("bert_config.json", None, True),
        ("config.json", None, True),
        ("config.json", "roberta", True),
        ("config.json", "roberta", False),
    ],
)
def test_a_mislabelled_bert_trains_as_the_bert_that_it_is(
    tmp_path, corpus_folder, bert, config_name, model_type, is_pickled
):
    archive = write_archive(
        bert, tmp_path / "archive", config_name, is_pickled, model_type=model_type, architectures=None
    )
    tokens = bingli.tokenize_corpus(corpus_folder, tmp_path / "tokens", archive, bingli.TokenizeSettings(max_length=64))
    out, expected = (
        bingli.pretrain_mlm(tokens, tmp_path / f"{model.name}-out", model, SETTINGS) for model in (archive, bert)
    )
    assert column(out, "loss") == column(expected, "loss")
    assert type(transformers.AutoModelForMaskedLM.from_pretrained(out / "model")) is transformers.BertForMaskedLM


@pytest.mark.parametrize("model_type", ["albert", "roberta"])
def test_another_architecture_with_berts_vocabulary_gets_berts_tokenizer(tmp_path, hospitals, bert, model_type):
    folder = tmp_path / "model"
    config = transformers.AutoConfig.for_model(
        model_type, vocab_size=write_vocab(bert, folder), pad_token_id=0, **SMALL
    )
    transformers.AutoModelForMaskedLM.from_config(config).save_pretrained(folder)
    dev = hospitals / "lakeside-dev.jsonl"
    tagger = bingli.finetune(dev, dev, tmp_path / "tagger", folder, bingli.FinetuneSettings(epochs=1))

    assert load_tokenizer(folder).tokenize("高血压") == ["高", "血", "压"]
    assert bingli.Tagger.load(tagger).model.tokenizer.tokenize("高血压") == ["高", "血", "压"]
    assert transformers.AutoTokenizer.from_pretrained(tagger).tokenize("高血压") == ["高", "血", "压"]


def test_a_vocabulary_that_is_cut_short_is_refused(cli, tmp_path, bert):
    archive = write_archive(bert, tmp_path / "archive", "config.json")
    (archive / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\n高\n", "utf-8")
    result = cli("doctor", "--model", archive)
    assert (result.code, "has only 6 tokens" in result.out) == (2, True)


def test_weights_of_another_architecture_are_named(cli, tmp_path, tokens, bert):
    archive = write_archive(bert, tmp_path / "archive", "config.json", is_pickled=False, model_type="electra")
    result = cli("pretrain", tokens, "--model", archive, "--out", tmp_path / "out")
    assert result.refused("names such as bert.embeddings")


def test_tensorflow_weights_are_named(cli, tmp_path, tokens, bert):
    archive = write_archive(bert, tmp_path / "archive", "bert_config.json", model_type=None)
    (archive / "pytorch_model.bin").rename(archive / "bert_model.ckpt.index")
    assert cli("pretrain", tokens, "--model", archive, "--out", tmp_path / "out").refused("only for TensorFlow")


def test_a_tokenizer_that_cuts_chinese_into_bytes_gets_a_warning(cli, tmp_path, corpus_folder, bert):
    english = write_other(
        tmp_path / "english", "modernbert", "an English sentence " + "".join(map(chr, range(0x4E00, 0x9000, 7)))
    )
    assert "splits this text badly" in cli("tokenize", corpus_folder, "--model", english, "--out", tmp_path / "a").err
    assert "warning" not in cli("tokenize", corpus_folder, "--model", bert, "--out", tmp_path / "b").err
