import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus.sentences import count_sentences, split_sentences


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("无发热。有咳嗽吗？有！", ["无发热。", "有咳嗽吗？", "有！"]),
        ("他说：“不痛了。”出院", ["他说：“不痛了。”", "出院"]),
        ("主诉：头痛\n现病史：三天；加重", ["主诉：头痛\n", "现病史：三天；加重"]),
        ("Temperature 36.5 today. Any pain?! No.", ["Temperature 36.5 today. ", "Any pain?! ", "No."]),
    ],
)
def test_text_is_split_after_end_marks_and_line_breaks(text, expected):
    assert [sentence for sentence in split_sentences(text) if sentence] == expected


@given(st.text(alphabet="好a1。！？!?.”) \t\n"))
def test_joining_the_sentences_gives_the_text_back(text):
    assert "".join(split_sentences(text)) == text


def test_blank_lines_are_not_counted():
    assert count_sentences("无发热。\n\n  \n有咳嗽") == 2
    assert count_sentences("") == 0
