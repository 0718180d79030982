"""Hugging Face `datasets`, in and out. The two training examples of docs/python.md run as they are written."""

import math
import re
import sys
from pathlib import Path

import datasets
import pytest

import bingli
from corpus.annotations import read_annotated
from corpus.store import Corpus
from tests.support.files import read_jsonl, write_jsonl
from tests.support.label_files import MENTIONS, TAG_NAMES, TAG_NUMBERS, TEXT, entities
from tokenization.shards import TokenStore

PAGE = (Path(__file__).parents[2] / "docs/python.md").read_text("utf-8")
NOTES = {
    "patient_id": ["p1", "p2", "p3"],
    "text": ["今日咳嗽减轻，体温正常。", "切口愈合良好，予以拆线。", "夜间睡眠欠佳。"],
}


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / ".cache")


@pytest.fixture
def tagged():
    dataset = datasets.Dataset.from_dict({"tokens": [list(TEXT)], "ner_tags": [TAG_NUMBERS]})
    return dataset.cast_column("ner_tags", datasets.List(datasets.ClassLabel(names=TAG_NAMES)))


def mentions(path):
    return [(note.text[span.start : span.end], span.type) for note in read_annotated(path) for span in note.spans]


def example_under(heading):
    return re.search(r"```python\n(.*?)```", PAGE[PAGE.index(heading) :], re.DOTALL)[1]


def run_example(heading, bert):
    """Run the example under `heading` with a tiny model, and return its variables."""
    example = example_under(heading)
    variables = {}
    exec(example.replace("max_steps=200", "max_steps=3").replace("bert-base-chinese", str(bert)), variables)
    return variables


def assert_has_trained(trainer):
    assert trainer.state.global_step == 3
    assert 0 < trainer.state.log_history[-1]["train_loss"] < math.inf


def test_the_stock_trainer_pretrains_on_the_tokens(home, tokens, bert):
    (home / "tokens").symlink_to(tokens)
    variables = run_example("### Pretraining with", bert)
    assert_has_trained(variables["trainer"])

    store, dataset, tokenizer = TokenStore(tokens), variables["dataset"], variables["tokenizer"]
    assert len(dataset) == len(store)
    for index in (0, len(store) - 1):
        ids, word_starts = store.piece(index)
        assert dataset[index]["input_ids"] == [tokenizer.cls_token_id, *ids, tokenizer.sep_token_id]
        assert dataset[index]["word_starts"] == [False, *word_starts, False]


def test_the_stock_trainer_learns_from_exported_labels(home, bert):
    variables = run_example("### Fine-tuning with", bert)
    assert_has_trained(variables["trainer"])
    assert list(variables["dataset"]) == list(datasets.load_from_disk("ner")) == ["train", "validation", "test"]
    assert max(map(len, variables["dataset"]["train"]["tokens"])) <= 200
    assert mentions("ner/test") == mentions("labels/test.jsonl")
    assert all(path.stat().st_mode & 0o077 == 0 for path in Path("ner").rglob("*.*"))


def test_long_notes_are_cut_between_sentences_and_never_inside_a_span(tmp_path):
    text = "无不适。" * 3 + "转入 St Olave Hospital 继续治疗" + "观" * 9 + "清河坞卫生院"
    spans = [[text.index("St"), text.index(" 继"), "ORG"], [len(text) - 6, len(text), "ORG"]]
    path = write_jsonl(tmp_path / "test.jsonl", [{"text": text, "entities": spans}])
    out = bingli.convert(path, tmp_path / "out", "datasets", bingli.ConvertSettings(max_tokens=20))
    assert [note.text for note in read_annotated(out / "train")] == [text[:12], text[12:-6], text[-6:]]
    assert mentions(out) == mentions(path)


def test_a_corpus_comes_from_a_dataset_and_opens_as_one(tmp_path, capsys):
    notes = datasets.Dataset.from_dict(NOTES)
    settings = bingli.CorpusSettings(exclude=notes.select([2]), workers=1)
    out = bingli.build_corpus(notes.to_iterable_dataset(), tmp_path / "corpus", settings)
    assert [(note.id, note.patient_id) for note in Corpus(out)] == [("inputs:1", "p1"), ("inputs:2", "p2")]
    assert [path.name for path in tmp_path.iterdir()] == ["corpus"]

    bingli.build_corpus([notes], out, settings)
    assert "already complete" in capsys.readouterr().err
    assert list(datasets.load_dataset(str(out), split="train")["text"]) == NOTES["text"][:2]


def test_labels_come_from_a_dataset_in_every_stage(tmp_path, tagged):
    tagger = bingli.finetune(tagged, tagged.to_iterable_dataset(), tmp_path / "tagger", "dictionary")
    predicted = bingli.predict(tagger, tagged, tmp_path / "predicted.jsonl")
    assert mentions(predicted) == MENTIONS
    assert bingli.score(tagged, predicted)["f1"] == 1
    released = bingli.redact(tagged, tmp_path / "released.parquet")
    assert mentions(released) == [("[PERSON]", "PER"), ("[LOCATION]", "LOC"), ("左腕", "BODY")]


def test_a_stream_may_start_with_many_notes_without_spans(tmp_path):
    def rows():
        yield from [{"text": "无不适", "entities": []}] * 1100
        yield {"text": TEXT, "entities": entities()}

    out = bingli.convert(datasets.IterableDataset.from_generator(rows), tmp_path / "a.jsonl")
    assert len(read_jsonl(out)) == 1101
    assert mentions(out) == MENTIONS


def test_a_transform_is_applied(tmp_path, tagged):
    reversed_rows = tagged.with_transform(lambda batch: batch | {"tokens": [row[::-1] for row in batch["tokens"]]})
    assert read_jsonl(bingli.convert(reversed_rows, tmp_path / "a.jsonl"))[0]["text"] == TEXT[::-1]


@pytest.mark.slow
def test_the_slower_stages_take_datasets(home, bert):
    splits = datasets.load_dataset("json", data_files={name: f"labels/{name}.jsonl" for name in ("train", "dev")})
    train, dev = splits.values()
    settings = bingli.BenchmarkSettings(workers=1)
    out = bingli.benchmark("bench", train=train, dev=dev, within=[dev], models=["dictionary"], settings=settings)
    assert (out / "report.html").exists()
    settings = bingli.FitSettings(detectors=["rules"], generated=1000, carrier=datasets.Dataset.from_dict(NOTES))
    assert "dev" in (bingli.fit("deid", train, dev, settings) / "report.json").read_text("utf-8")
    assert datasets.Dataset.from_parquet(str(bingli.embed(bert, dev, "a.parquet")))["id"][:] == dev["id"][:]
    pairs = datasets.Dataset.from_dict({"query": NOTES["text"], "match": NOTES["text"]})
    assert bingli.evaluate_retrieval(pairs, [bert])["queries"] == 3
    exec(example_under("### Datasets as input"), {})
    assert Corpus(home / "from-dataset").size


def test_a_saved_folder_works_on_the_command_line(tmp_path, cli, tagged):
    saved = tmp_path / "saved"
    datasets.DatasetDict(train=tagged, test=tagged).save_to_disk(saved)
    # `map` leaves a cache file in the folder.
    datasets.load_from_disk(saved)["train"].map(dict)
    assert "all splits" in cli("convert", saved, "--out", tmp_path / "a.jsonl").err
    assert mentions(tmp_path / "a.jsonl") == MENTIONS * 2

    assert cli("redact", saved, "--out", tmp_path / "released").code == 0
    assert mentions(tmp_path / "released/test.parquet")[0] == ("[PERSON]", "PER")
    assert cli("redact", saved, "--out", saved / "inside").refused("inside the input folder")

    next(saved.glob("test/*.arrow")).unlink()
    assert cli("convert", saved, "--out", tmp_path / "b.jsonl").refused("not a whole data set")


def test_an_unusable_dataset_gets_a_message_and_leaves_no_copy(tmp_path, tagged):
    for dataset, message in [
        (datasets.DatasetDict(train=tagged), "Pass one of them"),
        (tagged.select([]), "has no rows"),
        (tagged.remove_columns("ner_tags"), "^inputs has no 'entities'"),
    ]:
        with pytest.raises(bingli.UserError, match=message):
            bingli.convert(dataset, tmp_path / "a.jsonl")
        assert not list(tmp_path.iterdir())


def test_the_missing_extra_names_itself(tokens, monkeypatch):
    monkeypatch.setitem(sys.modules, "datasets", None)
    with pytest.raises(bingli.UserError, match=r"\[datasets\]"):
        bingli.load_tokens(tokens)
