"""The repaired view of a text, and the language of a note."""

import pytest

from corpus.document import Span
from corpus.languages import LanguageCounter, note_language
from corpus.text_view import repaired_view


@pytest.mark.parametrize(
    ("text", "repaired"),
    [
        ("姓名:林 小 禾 床号", "姓名:林小禾 床号"),
        ("卡号 5 0 2 9 1 已核对", "卡号 50291 已核对"),
        ("2O2l.O3.O5入院", "2021.03.05入院"),
        ("电话幺三八零零", "电话13800"),
        # These only look damaged.
        ("SpO2 98，O2 2l，1500IU", None),
        ("林禾 女 肌力 5 5 级", None),
        ("血糖 5 6 7 8.5", None),
        ("二〇二三年", None),
    ],
)
def test_only_damage_is_repaired(text, repaired):
    assert repaired_view(text).text == (repaired or text)


def test_spans_move_into_the_view_and_back():
    view = repaired_view("患者:林 小 禾,5 0 2 9 1,男")
    spans = [Span(3, 8, "PERSON"), Span(9, 18, "ID")]
    moved = view.to_view_offsets(spans)
    assert [view.text[start:end] for start, end, _ in moved] == ["林小禾", "50291"]
    assert view.to_original_offsets(list(moved)) == spans


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("患者发热三天，伴咳嗽咳痰，无胸痛。", "zh"),
        ("This 62 y/o man had fever for 3 days, 已告知家屬, keep antibiotics.", "zh"),
        ("POD2 afebrile, wound dry, tolerating diet, home tomorrow", "en"),
        ("Seen by Dr de la Cruz with the family, and discharged to the care of his son.", "en"),
        ("Paciente de 62 años que acude con fiebre y dolor en el pecho.", "latin"),
        ("患者は三日前から発熱があり、咳も続いている。", "ja"),
        ("Пациент жалуется на кашель и температуру три дня.", "other"),
        ("BP 120/80", None),
    ],
)
def test_the_language_of_a_note(text, language):
    assert note_language(text) == language


@pytest.mark.parametrize(("fitted", "num_english", "warns"), [(["zh"], 3, True), (["zh"], 1, False), ([], 3, False)])
def test_a_warning_needs_many_notes_in_an_unfitted_language(fitted, num_english, warns, capsys):
    counter = LanguageCounter(fitted)
    for text in ["患者发热三天，伴咳嗽咳痰。"] * 20 + ["The patient has had a fever for three days."] * num_english:
        counter.add(text)
    counter.warn_if_unfitted()
    assert ("3 of 23 notes are in English" in capsys.readouterr().err) == counter.report()["warned"] == warns
