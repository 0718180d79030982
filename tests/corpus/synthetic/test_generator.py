"""Generated and restyled training notes."""

import pytest

from corpus.document import Document, Span
from corpus.folding import fold
from corpus.surrogates import value_files
from corpus.surrogates.grammar import read_lists
from corpus.synthetic.generator import _STYLES, _NoteWriter, _style_files, generate_notes
from corpus.synthetic.noise import add_noise
from corpus.synthetic.restyling import restyle

PHI_TYPES = {"PERSON", "LOCATION", "HOSPITAL", "DATE", "ID", "CONTACT", "AGE", "PROFESSION"}


@pytest.mark.parametrize("style", [*_STYLES["zh"], *_STYLES["en"]], ids=str)
def test_every_template_can_be_filled(style):
    writer = _NoteWriter(style, "seed", ())
    writer.write_note()  # Defines the slots that stay the same in a note, such as {patient_name}.
    lists = read_lists(*value_files(style.locale), *_style_files(style))
    entries = [entry for list_entries in lists.values() for entry in list_entries]
    for entry in entries:
        assert entry.count("{") == entry.count("}"), entry
        if "{" in entry:
            filled = "".join(writer._grammar.text(entry) for _ in range(30))
            assert "{" not in filled and "}" not in filled, entry


@pytest.mark.parametrize("language", ["zh", "en"])
def test_generated_notes_depend_only_on_the_seed_and_label_every_type(language):
    notes = list(generate_notes(language, 20_000, "one"))
    assert notes == list(generate_notes(language, 20_000, "one"))
    assert notes != list(generate_notes(language, 20_000, "two"))
    assert {span.type for note in notes for span in note.spans} == PHI_TYPES
    mentions = [note.text[span.start : span.end] for note in notes for span in note.spans]
    assert all(mention and mention == mention.strip() for mention in mentions)


def test_supplied_text_is_not_read_as_a_template():
    notes = generate_notes("zh", 5_000, "seed", ["这是{用户}的句子。"])
    assert any("这是{用户}的句子。" in note.text for note in notes)


def test_restyling_moves_the_spans_with_their_mentions():
    text = "姓名：王芳　年龄：52岁　住院号：0012345\n患者于2020-01-15入院，无发热。"
    mentions = {"王芳": "PERSON", "52岁": "AGE", "0012345": "ID", "2020-01-15": "DATE"}
    spans = []
    for mention, span_type in mentions.items():
        start = text.index(mention)
        spans.append(Span(start, start + len(mention), span_type))

    restyled = list(restyle([Document("1", text, spans=tuple(spans))] * 200, "seed", new_mentions=0))
    assert len({note.text for note in restyled}) > 30
    for note in restyled:
        assert {fold(note.text[span.start : span.end]): span.type for span in note.spans} == mentions


@pytest.mark.parametrize(
    ("text", "mentions", "expected"),
    [
        (
            "患者王小芳，52岁，电话13800，3/15入院。" * 3,
            ("王小芳", "52岁", "13800", "3/15"),
            {"王 小 芳", "五十二岁", "幺三八零零", "三月十五号", "l38OO"},
        ),
        ("Seen by Ann Lee, 52, on 13800, since 3/15. " * 3, ("Ann Lee", "52", "13800", "3/15"), {"ann lee", "ANN LEE"}),
    ],
)
def test_noise_damages_mentions_without_losing_their_labels(text, mentions, expected):
    types = ("PERSON", "AGE", "CONTACT", "DATE")
    spans = tuple(
        Span(text.index(mention), text.index(mention) + len(mention), span_type)
        for mention, span_type in zip(mentions, types, strict=True)
    )
    seen = set()
    for note in add_noise([Document("1", text, spans=spans)] * 1500, "seed"):
        assert tuple(span.type for span in note.spans) == types
        noisy_mentions = [note.text[span.start : span.end] for span in note.spans]
        assert "".join(noisy_mentions[0].split()).lower() == mentions[0].replace(" ", "").lower()
        assert all(mention == mention.strip() for mention in noisy_mentions)
        seen.update(noisy_mentions)
    assert expected <= seen
