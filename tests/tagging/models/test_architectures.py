"""Taggers on other encoders than BERT compute what the stock model does, packed and as ONNX."""

import pytest
import torch

import bingli
from pretrain.modeling import onnx_export
from tagging.models.quantised import QuantisedTokenClassifier
from tagging.models.transformer import TransformerTokenClassifier
from tagging.tags import TagSet
from tests.support.models import write_other
from tokenization.hub import find_model

TEXT = "患者张三，男，47岁，因发热3天入院。" + "".join(map(chr, range(0x4E00, 0x4E40)))


def create_tagger(folder, architecture):
    # Wide initial weights and a narrow window, so that a lost window shows.
    write_other(folder, architecture, " ".join(TEXT), initializer_range=0.3, local_attention=16)
    return TransformerTokenClassifier.create(TagSet(("A",)), find_model(folder), bingli.FinetuneSettings()).eval()


@pytest.mark.parametrize("architecture", ["xlm-roberta", "modernbert"])
def test_packed_token_logits_equal_stock(tmp_path, architecture):
    tagger = create_tagger(tmp_path, architecture)
    windows = [window for windows in tagger.make_windows([TEXT, TEXT[:5]]) for window in windows]
    stock = [tagger.model(torch.from_numpy(window.ids)[None]).logits[0, window.output_positions] for window in windows]
    torch.testing.assert_close(tagger._encode(windows)[1], torch.cat(stock), atol=1e-4, rtol=0)


def test_modernbert_keeps_its_sliding_window_in_onnx(tmp_path):
    tagger = create_tagger(tmp_path, "modernbert")
    models = (QuantisedTokenClassifier.from_model(tagger), tagger)
    exported, original = (torch.from_numpy(model.read([TEXT], with_hidden=True)[0].hidden) for model in models)
    assert (exported - original).norm() < 0.15 * original.norm()


def test_a_graph_that_differs_from_the_model_is_refused(tmp_path, monkeypatch):
    export = onnx_export._export_fp32
    monkeypatch.setattr(onnx_export, "_export_fp32", lambda encoder, path, _: export(encoder, path, max_length=7))
    with pytest.raises(bingli.UserError, match="differs from the model itself on 129 tokens"):
        QuantisedTokenClassifier.from_model(create_tagger(tmp_path, "modernbert"))
