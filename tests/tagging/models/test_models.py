"""Every kind of model learns, is saved, and predicts."""

import json

import numpy as np
import pytest
import torch
from transformers import AutoModelForTokenClassification

import bingli
from bingli import Span
from tagging.models.recurrent import BiLstm
from tests.support.files import write_jsonl
from tests.support.labelled import QUICK

SCRATCH = {
    "epochs": 4,
    "hidden_size": 32,
    "embedding_size": 16,
    "learning_rate": 0.02,
    "dropout": 0.1,
    "max_length": 40,
}


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("cnn", SCRATCH),
        ("cnn", SCRATCH | {"crf": True}),
        ("bilstm", SCRATCH | {"crf": True}),
        ("word-bilstm", SCRATCH),
        ("dictionary", {}),
        ("encoder", QUICK | {"crf": True}),
        ("encoder", QUICK | {"crf": True, "bilstm": True, "hidden_size": 16}),
    ],
)
def test_every_kind_learns_is_saved_and_tags_long_notes(tmp_path, labelled, bert, kind, options):
    model = bert if kind == "encoder" else kind
    out = bingli.finetune(*labelled, tmp_path, model, bingli.FinetuneSettings(**options))

    long_note = "患者无发热。" * 300 + "张三，" + "继续治疗。" * 99 + "王芳，"
    expected = [Span(1800, 1802, "PERSON"), Span(2298, 2300, "PERSON")]
    assert bingli.Tagger.load(out).tag_many(["", " ", long_note]) == [[], [], expected]

    _, dev = labelled
    scores = bingli.score(dev, bingli.predict(out, [dev], tmp_path / "dev.jsonl"))
    report = json.loads((out / "report.json").read_text())
    assert scores["f1"] == report["dev"]["f1"]

    suffixes = {path.suffix for path in out.rglob("[!.]*.*")}
    assert suffixes <= {".json", ".safetensors", ".txt", ".jsonl"}
    if options.get("bilstm"):
        # Its transformers classifier is untrained, so it must not load by mistake.
        with pytest.raises((OSError, ValueError)):
            AutoModelForTokenClassification.from_pretrained(out)


@pytest.mark.parametrize("kind", ["cnn", "bilstm", "word-bilstm"])
def test_a_note_gets_the_same_logits_alone_and_in_a_batch(tmp_path, labelled, kind):
    out = bingli.finetune(*labelled, tmp_path, kind, bingli.FinetuneSettings(epochs=1, hidden_size=8))
    model = bingli.Tagger.load(out).model
    texts = ["张三，", "复查CT。王芳 Mary，" * 3, "于"]
    for text, batched in zip(texts, model.read(texts), strict=True):
        (alone,) = model.read([text])
        np.testing.assert_allclose(alone.logits, batched.logits, atol=1e-5)


def test_the_bilstm_agrees_with_torchs_bidirectional_lstm():
    bilstm = BiLstm(3, 4)
    reference = torch.nn.LSTM(3, 4, bidirectional=True)
    reverse_weights = {f"{name}_reverse": weight for name, weight in bilstm.leftward.state_dict().items()}
    reference.load_state_dict(bilstm.rightward.state_dict() | reverse_weights)
    lengths = [2, 5, 1]
    inputs = torch.randn(sum(lengths), 3)
    expected = torch.cat([reference(sequence)[0] for sequence in inputs.split(lengths)])
    torch.testing.assert_close(bilstm(inputs, lengths), expected)


def test_the_dictionary_takes_whole_words_and_the_longest_match(tmp_path):
    entities = [{"start": 0, "end": 3, "type": "A"}, {"start": 5, "end": 12, "type": "B"}]
    notes = write_jsonl(tmp_path / "notes.jsonl", [{"text": "Ann, Ann Lee", "entities": entities}])
    tagger = bingli.Tagger.load(bingli.finetune(notes, notes, tmp_path / "out", "dictionary"))
    assert tagger.tag("Annual: Ann Lee和Ann") == [Span(8, 15, "B"), Span(16, 19, "A")]
