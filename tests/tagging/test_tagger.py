"""A fine-tuned encoder, used through `Tagger` and `bingli predict`."""

import shutil

import pytest
import torch
from transformers import AutoModelForTokenClassification, AutoTokenizer

import bingli
from bingli import Span
from tests.support.files import read_jsonl, write_jsonl
from tests.support.labelled import QUICK


@pytest.fixture(scope="module")
def tagger_folder(tmp_path_factory, labelled, bert):
    settings = bingli.FinetuneSettings(max_length=48, **QUICK)
    return bingli.finetune(*labelled, tmp_path_factory.mktemp("tagger"), bert, settings)


@pytest.fixture(scope="module")
def tagger(tagger_folder):
    return bingli.Tagger.load(tagger_folder)


def test_a_span_can_end_inside_a_token(tagger):
    assert tagger.tag("复查CT。于2020-01-1508:30，") == [Span(6, 16, "DATE"), Span(16, 21, "TIME")]


def test_invisible_characters_do_not_shift_offsets(tagger):
    assert tagger.tag("张\u200b三，血压正常，\r\n\u3000王芳，") == [Span(0, 3, "PERSON"), Span(12, 14, "PERSON")]


@pytest.mark.parametrize(("offset", "num_sentences"), [(33, 20), (34, 20), (35, 20), (45, 20), (46, 20), (510, 3300)])
def test_names_are_found_at_a_window_edge_and_at_the_end_of_a_long_note(tagger, offset, num_sentences):
    prefix = ("继续治疗。" * 200)[-offset:]
    text = prefix + "张三，" + "患者无发热。" * num_sentences + "王芳"
    assert tagger.tag(text) == [Span(offset, offset + 2, "PERSON"), Span(len(text) - 2, len(text), "PERSON")]


def test_texts_without_tokens_have_no_spans(tagger):
    assert tagger.tag_many(["", " \u200b", "张三，"]) == [[], [], [Span(0, 2, "PERSON")]]


def test_the_folder_loads_in_plain_transformers(tagger_folder):
    model, loading_info = AutoModelForTokenClassification.from_pretrained(tagger_folder, output_loading_info=True)
    assert not any(loading_info.values())
    assert model.config.id2label[3] == "B-PERSON"


def test_prediction_gives_the_logits_of_plain_transformers(tagger_folder, tagger):
    text = "患者无发热。张三，继续治疗。"
    plain_model = AutoModelForTokenClassification.from_pretrained(tagger_folder)
    inputs = AutoTokenizer.from_pretrained(tagger_folder)(text, return_tensors="pt")
    expected = plain_model(**inputs).logits[0, 1:-1].detach()
    _, output = tagger.model.read(["王芳，", text])
    torch.testing.assert_close(torch.from_numpy(output.logits), expected, atol=1e-4, rtol=0)


def test_predict_keeps_the_text_and_the_other_keys(cli, tmp_path, tagger_folder):
    record = {
        "id": 7,
        "ward": {"bed": 3},
        "text": " 张三，\r\n复查CT。",
        "entities": [{"start": 0, "end": 1, "type": "OLD"}],
    }
    jsonl_file = write_jsonl(tmp_path / "notes.jsonl", [record, ""])
    text_file = tmp_path / "note.txt"
    text_file.write_bytes("血压正常，\r\n\r\n王芳，".encode("gb18030"))
    out = tmp_path / "out.jsonl"

    assert cli("predict", tagger_folder, jsonl_file, text_file, "--out", out).code == 0

    from_record, from_empty_note, from_text_file = read_jsonl(out)
    assert from_record == record | {"entities": [{"start": 1, "end": 3, "type": "PERSON"}]}
    assert from_empty_note["entities"] == []
    assert from_text_file["entities"] == [{"start": 9, "end": 11, "type": "PERSON"}]
    assert out.stat().st_mode & 0o077 == 0


def test_predict_keeps_earlier_output_on_bad_input(cli, tmp_path, tagger_folder):
    notes = write_jsonl(tmp_path / "notes.jsonl", ["张三"])
    out = write_jsonl(tmp_path / "out.jsonl", ["earlier"])
    assert cli("predict", tagger_folder, notes, "--out", notes).refused("one of the inputs")
    assert cli("predict", tmp_path, notes, "--out", out).refused("not a tagger folder")

    damaged = shutil.copytree(tagger_folder, tmp_path / "damaged")
    (damaged / "inner.safetensors").unlink()
    assert cli("predict", damaged, notes, "--out", out).refused("inner.safetensors")

    notes.write_text('{"text": "张三"}\n{"text": "王芳\n')
    assert cli("predict", tagger_folder, notes, "--out", out).refused("notes.jsonl:2")
    assert read_jsonl(out) == [{"text": "earlier"}]
