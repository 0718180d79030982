"""A trimmed vocabulary splits the corpus as the whole one does, and its model computes the same."""

import json

import pytest
import torch
import transformers

import bingli
from corpus.store import Corpus
from tests.support.models import SMALL, write_bert, write_other
from tokenization.shards import TokenStore
from tokenization.vocabulary import load_tokenizer

# Words that a multilingual model knows and the corpus does not use.
FOREIGN = "привет доктор больница лекарство"


def write_unigram(folder, text):
    """Write an XLM-R with its real kind of tokenizer, in which the mask token comes last."""
    pieces = [*FOREIGN.split(), "患者", "▁", *sorted(set((text + FOREIGN).replace(" ", "").replace("\n", "")))]
    tokens = ["<s>", "<pad>", "</s>", "<unk>", *dict.fromkeys(pieces), "<mask>"]
    transformers.XLMRobertaTokenizer(vocab=[(token, -1.0) for token in tokens]).save_pretrained(folder)
    config = transformers.XLMRobertaConfig(vocab_size=len(tokens), max_position_embeddings=130, **SMALL)
    transformers.XLMRobertaForMaskedLM(config).save_pretrained(folder)
    return folder


@pytest.fixture(params=["unigram", "bpe", "wordpiece"])
def model(request, tmp_path, corpus_folder):
    text = "\n".join(note.text for note in Corpus(corpus_folder))
    if request.param == "unigram":
        return write_unigram(tmp_path / "model", text)
    if request.param == "bpe":
        return write_other(tmp_path / "model", "modernbert", text + f" {FOREIGN}" * 500)
    return write_bert(tmp_path / "model", text + FOREIGN, words=FOREIGN.split())


def tokenize(corpus, out, model, trim):
    return bingli.tokenize_corpus(corpus, out, model, bingli.TokenizeSettings(max_length=64, trim_vocabulary=trim))


def stored_tokens(folder):
    store = TokenStore(folder)
    tokenizer = load_tokenizer(store.tokenizer_folder)
    return [tokenizer.convert_ids_to_tokens(store.piece(index)[0].tolist()) for index in range(len(store))]


def test_trimming_changes_neither_the_tokens_nor_the_model(tmp_path, corpus_folder, model):
    whole, trimmed = (tokenize(corpus_folder, tmp_path / f"tokens-{trim}", model, trim) for trim in (False, True))
    assert stored_tokens(trimmed) == stored_tokens(whole)
    report = json.loads((trimmed / "report.json").read_text())
    assert report["vocabulary_size"] <= report["trimmed_from"] - len(FOREIGN.split())

    settings = bingli.PretrainSettings(batch_size=2, max_steps=1, learning_rate=1e-12, save_every=1)
    runs = [
        bingli.pretrain_mlm(folder, tmp_path / f"{folder.name}-out", model, settings) for folder in (whole, trimmed)
    ]
    tokenizers = [transformers.AutoTokenizer.from_pretrained(run / "model") for run in runs]
    models = [transformers.AutoModelForMaskedLM.from_pretrained(run / "model") for run in runs]
    assert models[1].config.vocab_size == len(tokenizers[1]) == report["vocabulary_size"]
    assert models[1].config.pad_token_id == tokenizers[1].pad_token_id

    text = next(iter(Corpus(corpus_folder))).text
    logits = [
        model(torch.tensor([tokenizer.encode(text)[:60]])).logits
        for model, tokenizer in zip(models, tokenizers, strict=True)
    ]
    kept_ids = tokenizers[0].convert_tokens_to_ids(tokenizers[1].convert_ids_to_tokens(range(len(tokenizers[1]))))
    torch.testing.assert_close(logits[1], logits[0][..., kept_ids])

    # Text outside the corpus is split into shorter tokens, and none of them is unknown.
    foreign_ids = [tokenizer.encode(FOREIGN) for tokenizer in tokenizers]
    assert len(foreign_ids[1]) > len(foreign_ids[0])
    assert tokenizers[1].unk_token_id not in foreign_ids[1]

    final, checkpoint = bingli.evaluate(trimmed, [runs[1], runs[1] / "checkpoints" / "step-00000001"])
    assert checkpoint["loss"] == final["loss"]


def test_trimmed_tokens_are_refused_for_another_model(cli, tmp_path, corpus_folder, bert):
    tokens = tokenize(corpus_folder, tmp_path / "tokens", write_unigram(tmp_path / "model", "高血压"), trim=True)
    assert cli("pretrain", tokens, "--model", bert, "--out", tmp_path / "out").refused("another vocabulary")


@pytest.mark.parametrize("trim", [False, True])
def test_the_audit_runs_and_the_export_warns(cli, tmp_path, corpus_folder, trim):
    model = write_unigram(tmp_path / "model", "".join(note.text for note in Corpus(corpus_folder)))
    tokens = tokenize(corpus_folder, tmp_path / "tokens", model, trim)
    settings = bingli.PretrainSettings(batch_size=2, max_steps=1, heldout_share=0.3)
    run = bingli.pretrain_mlm(tokens, tmp_path / "run", model, settings)
    assert cli("audit", run).code == 0
    assert cli("audit", model, "--run", run, "--out", tmp_path / "base-audit").code == 0
    assert ("Some may be names" in cli("export", run, "--out", tmp_path / "shared").err) == trim
