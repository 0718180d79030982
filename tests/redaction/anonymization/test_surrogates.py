import re
from collections import Counter

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import bingli
from corpus.document import Document, Span
from corpus.folding import fold
from corpus.synthetic.generator import generate_notes
from redaction.anonymization.anonymizer import AnonymizedText

PHI_TYPES = ["DATE", "AGE", "PERSON", "ID", "CONTACT", "LOCATION", "HOSPITAL", "OTHER"]


def surrogate(replacer, mention, phi_type, patient_id="p"):
    note = Document("", mention, metadata={"patient_id": patient_id})
    return replacer.anonymizer.anonymize(note, [Span(0, len(mention), phi_type)]).text


def surrogates(replacer, mention, phi_type, num_patients):
    return [surrogate(replacer, mention, phi_type, str(patient)) for patient in range(num_patients)]


def reveals(replacement, mention, phi_type):
    """Whether the original mention can be read anywhere in its replacement."""
    if replacement == f"[{phi_type}]":
        return False
    pattern = re.escape(fold(mention).lower())
    if phi_type in ("DATE", "AGE", "PERSON"):
        # 11月 does not reveal 1月, and Johnson does not reveal John.
        pattern = f"(?<![a-z0-9]){pattern}(?![a-z0-9])"
    return re.search(pattern, fold(replacement).lower()) is not None


def text_between(text, spans):
    edges = [0, *(edge for span in spans for edge in (span.start, span.end)), len(text)]
    return [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]


@given(seed=st.integers(0, 10**6), language=st.sampled_from(["zh", "en"]), use_masks=st.booleans())
def test_only_the_spans_change_and_no_mention_stays(masker, replacer, seed, language, use_masks):
    anonymizer = (masker if use_masks else replacer).anonymizer
    for note in generate_notes(language, 400, str(seed)):
        result = anonymizer.anonymize(note, note.spans)
        assert text_between(result.text, result.new_spans) == text_between(note.text, note.spans)
        for old, new in zip(note.spans, result.new_spans, strict=True):
            mention = note.text[old.start : old.end]
            replacement = result.text[new.start : new.end]
            assert replacement == "90+" or not reveals(replacement, mention, old.type)
            assert not use_masks or replacement == f"[{old.type}]"
            assert result.map_span(old) == new


@given(st.text(), st.sampled_from(PHI_TYPES))
@example("Anna Lee ", "PERSON")
@example("MRN-471", "ID")
@example("临江路", "LOCATION")
def test_no_replacement_contains_its_mention(replacer, text, phi_type):
    mention = text + "7"
    assert not reveals(surrogate(replacer, mention, phi_type), mention, phi_type)


@given(st.text("0123456789年月日岁-/.: 电话号姓名：王A@\n"))
def test_spans_are_in_order_and_do_not_overlap_on_any_text(replacer, text):
    spans = replacer.find(text)
    edges = [edge for span in spans for edge in (span.start, span.end)]
    assert edges == sorted(edges)
    assert all(span.start < span.end <= len(text) for span in spans)
    assert (replacer.redact(text) == text) == (not spans)


def test_surrogates_depend_on_the_key_and_the_patient(replacer, key_file, tmp_path):
    text = "姓名：王芳，电话13812345678。王医生查房，住址：某市临江路18号"

    def redact(key, patient_id):
        settings = bingli.RewriteSettings(mode="surrogate", key_file=key)
        return bingli.Deidentifier.load(settings=settings).redact(text, patient_id)

    resaved_key, new_key = tmp_path / "resaved", tmp_path / "new"
    resaved_key.write_text(key_file.read_text() + "\r\n", "utf-8-sig")
    redacted = replacer.redact(text, "a")
    assert redacted == redact(key_file, "a") == redact(resaved_key, "a")
    assert len({redacted, redact(key_file, "b"), redact(new_key, "a")}) == 3
    assert new_key.stat().st_mode & 0o777 == 0o600
    # The patient and the doctor still share a surname.
    assert re.match(r"姓名：(.{1,2}).，电话1\d{10}。\1医生查房", redacted)


def test_surnames_are_drawn_by_their_frequency(replacer):
    surnames = Counter(name[0] for name in surrogates(replacer, "邬某", "PERSON", 600))
    assert {surname for surname, _ in surnames.most_common(2)} < set("王李张刘陈")
    assert len(surnames) > 60


def test_ages_over_89_form_one_group_and_are_never_kept(replacer):
    assert {surrogate(replacer, age, "AGE") for age in ("90岁", "97岁", "一百零二岁")} == {"90+岁"}
    assert set(surrogates(replacer, "89岁", "AGE", 20)) <= {"86岁", "87岁", "88岁"}
    keeper = bingli.Deidentifier.load(settings=bingli.RewriteSettings(keep=["age", "year"]))
    assert keeper.redact("60岁，93岁，2019年，1925年，2019年3月") == "60岁，[AGE]，2019年，[DATE]，[DATE]"


def test_a_surrogate_is_in_the_script_of_its_note(replacer):
    surnames = {name[0] for name in surrogates(replacer, "陳麗華", "PERSON", 100)}
    assert "張" in surnames
    assert "张" not in surnames


@pytest.mark.parametrize(("mention", "phi_type"), [("7", "ID"), ("7", "PERSON"), ("工人", "PROFESSION")])
def test_a_mention_with_few_alternatives_never_comes_back_by_chance(replacer, mention, phi_type):
    assert not any(mention in new for new in surrogates(replacer, mention, phi_type, 300))


def test_no_part_of_a_name_stays(replacer):
    for name in surrogates(replacer, "王丽华", "PERSON", 300):
        assert name[0] != "王"
        assert set(name[-2:]).isdisjoint("丽华")
    for name in surrogates(replacer, "J. Smith 4711", "PERSON", 30):
        assert re.fullmatch(r"[A-Z]\. \S+ \d{4}", name)
        assert {"J.", "Smith", "4711"}.isdisjoint(name.split())


def test_an_email_address_loses_its_domain(replacer):
    assert re.fullmatch(r"[a-z]{4}\.[a-z]{2}@example\.com", surrogate(replacer, "anna.li@mercy.example", "CONTACT"))


@pytest.mark.parametrize("mention", ["王芳0042", "Жанна42"])
def test_an_id_with_letters_that_cannot_be_replaced_is_masked(replacer, mention):
    assert surrogate(replacer, mention, "ID") == "[ID]"


def test_html_tags_inside_a_mention_do_not_change_its_surrogate(replacer):
    assert surrogate(replacer, "138<b>1234</b>5678", "CONTACT") == surrogate(replacer, "13812345678", "CONTACT")


@pytest.mark.parametrize(
    ("age", "expected"),
    [
        ("40岁", {"37岁", "38岁", "39岁", "41岁", "42岁", "43岁"}),
        ("18岁", {"19岁", "20岁", "21岁"}),
        ("5岁", {"4岁", "6岁"}),
        ("20个月", {"19个月", "21个月"}),
        ("60多岁", {"50多岁", "70多岁"}),
    ],
)
def test_an_age_stays_plausible(replacer, age, expected):
    assert set(surrogates(replacer, age, "AGE", 60)) == expected


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [(0, 2, "ab"), (7, 9, "cd"), (1, 8, "b[PERSON]c"), (4, 8, "[PERSON]c"), (1, 4, "b[PERSON]"), (3, 5, "[PERSON]")],
)
def test_a_span_that_cuts_a_mention_covers_its_whole_replacement(start, end, expected):
    result = AnonymizedText("abSmithcd", [Span(2, 7, "PERSON")], ["[PERSON]"], ["mask"])
    moved = result.map_span(Span(start, end, "DISEASE"))
    assert result.text[moved.start : moved.end] == expected
