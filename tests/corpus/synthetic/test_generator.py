import pytest

from corpus.document import Document, Span
from corpus.folding import fold
from corpus.surrogates import value_files
from corpus.surrogates.grammar import read_lists
from corpus.synthetic.generator import _Writer, generate_notes, wording_files
from corpus.synthetic.restyling import restyle

TYPES = {"PERSON", "LOCATION", "HOSPITAL", "DATE", "ID", "CONTACT", "AGE", "PROFESSION"}


@pytest.mark.parametrize("locale", ["zh_CN", "zh_TW", "en_US"])
def test_every_template_expands(locale):
    writer = _Writer(locale, "seed", ())
    writer.note()
    lists = read_lists(*value_files(locale), *wording_files(locale))
    for entries in lists.values():
        for entry in entries:
            assert entry.count("{") == entry.count("}"), entry
            for _ in range(30 if "{" in entry else 0):
                assert not set("{}") & set(writer._grammar.text(entry)), entry


@pytest.mark.parametrize("language", ["zh", "en"])
def test_generated_notes_follow_from_the_seed_and_label_every_type(language):
    notes = list(generate_notes(language, 20_000, "one"))
    assert notes == list(generate_notes(language, 20_000, "one")) != list(generate_notes(language, 20_000, "two"))
    assert {span.type for note in notes for span in note.spans} == TYPES
    mentions = [note.text[span.start : span.end] for note in notes for span in note.spans]
    assert all(mention and mention == mention.strip() for mention in mentions)


def test_supplied_text_is_used_as_it_is():
    notes = generate_notes("zh", 5_000, "seed", ["这是{用户}的句子。"])
    assert any("这是{用户}的句子。" in note.text for note in notes)


def test_restyling_moves_the_spans_with_their_mentions():
    text = "姓名：王芳　年龄：52岁　住院号：0012345\n患者于2020-01-15入院，无发热。"
    mentions = {"王芳": "PERSON", "52岁": "AGE", "0012345": "ID", "2020-01-15": "DATE"}
    spans = tuple(Span(text.index(each), text.index(each) + len(each), kind) for each, kind in mentions.items())
    restyled = list(restyle([Document("1", text, spans=spans)] * 200, "seed", 0))
    assert len({note.text for note in restyled}) > 30
    for note in restyled:
        assert {fold(note.text[span.start : span.end]): span.type for span in note.spans} == mentions
