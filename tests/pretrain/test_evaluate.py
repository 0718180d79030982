"""The `evaluate` command."""

import json

import pytest

import bingli
from tests.support.files import write_jsonl
from tests.support.models import write_bert, write_other


def test_runs_are_compared_only_on_what_all_of_them_held_out(cli, train, tokens, bert):
    narrow, wide = train("narrow", heldout_share=0.15), train("wide", heldout_share=0.4, mask_rate=0.3)
    rows = json.loads(cli("evaluate", tokens, "--model", wide, "--model", narrow, "--model", bert, "--json").out)
    assert [row["model"] for row in rows] == [str(wide), str(narrow), str(bert)]
    expected = json.loads((narrow / "report.json").read_text())["heldout"]
    for row, when in zip(rows[1:], ("after", "before"), strict=True):
        assert {name: row[name] for name in expected[when]} == pytest.approx(expected[when], abs=1e-5)

    everything = cli("evaluate", tokens, "--model", narrow, "--all-tokens")
    assert "was trained on these tokens" in everything.err
    assert f"on {rows[0]['masked_tokens']:,} masked" not in everything.out


def test_added_characters_are_matched_by_their_text_and_not_by_their_ids(train, tmp_path, bert):
    """Both token folders add the same two characters, but each gives the first free id to another one."""

    def tokenize(name, frequent, rare):
        texts = [f"{number}张三{frequent * 2}，{rare}。" for number in range(40)]
        corpus = bingli.build_corpus([write_jsonl(tmp_path / f"{name}.jsonl", texts)], tmp_path / f"{name}-corpus")
        return corpus, bingli.tokenize_corpus(corpus, tmp_path / name, bert)

    _, training_tokens = tokenize("training", "腘", "癃")
    corpus, other_ids = tokenize("other", "癃", "腘")
    out = train(tokens=training_tokens, max_steps=30)
    same_ids = bingli.tokenize_corpus(corpus, tmp_path / "same", out)
    assert (other_ids / "tokenizer/vocab.txt").read_text() != (same_ids / "tokenizer/vocab.txt").read_text()

    settings = bingli.EvaluateSettings(all_tokens=True)
    (translated,), (expected,) = (bingli.evaluate(tokens, out, settings) for tokens in (other_ids, same_ids))
    assert translated == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("architecture", ["bert", "xlm-roberta"])
def test_another_vocabulary_is_explained(cli, tmp_path, tokens, bert, architecture):
    folder = tmp_path / "other"
    other = write_bert(folder, "别") if architecture == "bert" else write_other(folder, architecture, "患者发热")
    result = cli("evaluate", tokens, "--model", bert, "--model", other)
    assert result.refused(other, "cannot be compared", "bingli benchmark")
    assert not result.out


def test_different_depths_are_pointed_out(cli, train, tokens, bert):
    command = ("evaluate", tokens, "--model", bert, "--model", train(layers=1))
    assert "differ in depth" in cli(*command).err
    assert "differ in depth" not in cli(*command, "--layers", 1).err
