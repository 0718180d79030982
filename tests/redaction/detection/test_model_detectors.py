import numpy as np
import pytest

from corpus.document import Document, Span
from redaction.detection.detectors.seq2seq import PromptBuilder, locate_mentions, split_passages
from redaction.detection.detectors.tagger import TaggerDetector, _to_findings
from tagging.preprocessing import mark_whitespace
from tagging.tagger import Tagger
from tagging.tags import Units


def test_whitespace_is_marked_without_moving_any_character():
    assert mark_whitespace(" 张三  男\r\nAnn Lee ") == " 张三• 男§ Ann Lee "


def test_a_stored_tagger_marks_whitespace_as_it_did_in_training(fitted, monkeypatch):
    stored = TaggerDetector.load(fitted / "tagger")
    read, texts_read = stored.tagger.model.read, []
    monkeypatch.setattr(stored.tagger.model, "read", lambda texts: texts_read.extend(texts) or read(texts))
    stored.find([Document("", "张三 男\n王芳 女")])
    assert texts_read == ["张三•男§王芳•女"]


def test_a_tagger_gives_capped_confidences_and_a_hint_for_each_order_of_magnitude():
    # The tags are O, B-AGE, I-AGE, B-ID, I-ID. All the probability of PHI is on I-ID.
    phi = np.array([1.0, 0.0001, 0.2, 0.4, 0.02, 0.0, 0.6])
    probabilities = np.column_stack([1 - phi, np.zeros((7, 3)), phi])
    units = Units(np.arange(7), np.arange(7) + 1)
    findings = list(_to_findings([Span(0, 1, "ID")], units, probabilities, ["AGE", "ID"]))
    assert [finding[:3] for finding in findings] == [(0, 1, "ID"), (2, 4, "ID"), (4, 5, "ID"), (6, 7, "ID")]
    assert [finding.confidence for finding in findings] == pytest.approx([0.9999, 0.3, 0.02, 0.49])


def test_a_prompt_shows_the_most_similar_examples():
    prompt_builder = PromptBuilder(["[PERSON] had a stroke", "call [CONTACT]", "fax [CONTACT] or call"])
    assert "stroke" not in prompt_builder.build("please call")
    assert "stroke" in prompt_builder.build("had one")


def test_a_generated_mention_counts_only_with_a_known_type_and_as_whole_words_of_the_passage():
    text = "Anna S. and Annabel"
    answer = [("person: Anna S .", 0.9), ("person: Bob", 0.9), ("x: and", 0.9), ("person: Ann", 1)]
    findings = locate_mentions(answer, ["PERSON"], text, 0, len(text))
    assert [text[finding.start : finding.end] for finding in findings] == ["Anna S."]


def test_passages_end_with_a_sentence_and_not_after_a_title():
    text = "Dr. Lee came. He left now"
    assert [text[start:end] for start, end in split_passages(text, 20)] == ["Dr. Lee came. ", "He left now"]


def test_a_deidentifiers_tagger_normalises_its_input_on_its_own_too(fitted, monkeypatch):
    tagger, texts_read = Tagger.load(fitted / "tagger"), []
    monkeypatch.setattr(tagger.model, "find", lambda texts: texts_read.extend(texts) or [[Span(0, 4, "PERSON")]])
    assert tagger.tag("陳 小 禾\n２O２１ OKAFOR") == [Span(0, 5, "PERSON")]
    assert texts_read == ["陈小禾§2021 Okafor"]


@pytest.mark.parametrize(
    "mention", ["幺三八零零幺三八零零零", "l38OOl38OOO", "1 3 8 0 0 1 3 8 0 0 0", "2O2l年O3月O5日", "2O21-O3-O5"]
)
def test_the_rules_find_a_damaged_number_and_nothing_of_it_stays(masker, replacer, mention):
    assert masker.find(f"记录，{mention}，已核对")[0][:2] == (3, 3 + len(mention))
    redacted = replacer.redact(f"记录，{mention}，已核对", "p1")
    assert not any(mention[start : start + 6] in redacted for start in range(len(mention) - 5))
