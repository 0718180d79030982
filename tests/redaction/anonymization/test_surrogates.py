import datetime as dt
import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bingli
from corpus.document import Document, Span
from corpus.folding import fold
from corpus.synthetic.generator import generate_notes
from redaction.anonymization.dates import shift_dates

SPELLINGS = ["{:%Y-%m-%d}", "{:%Y/%m/%d %H:%M}", "{0.year}年{0.month}月{0.day}日", "{:%Y%m%d}", "{:%B %d, %Y}"]
FORMATS = ["%Y-%m-%d", "%Y/%m/%d %H:%M", "%Y年%m月%d日", "%Y%m%d", "%B %d, %Y"]


def surrogate(replacer, mention, kind, patient="p"):
    note = Document("", mention, metadata={"patient_id": patient})
    return replacer.anonymizer.change(note, [Span(0, len(mention), kind)]).text


@given(seed=st.integers(0, 10**6), language=st.sampled_from(["zh", "en"]), masks=st.booleans())
def test_only_the_spans_change_and_no_mention_stays(masker, replacer, seed, language, masks):
    for note in generate_notes(language, 400, str(seed)):
        change = (masker if masks else replacer).anonymizer.change(note, note.spans)

        def outside(text, spans):
            edges = [0, *(edge for span in spans for edge in span[:2]), len(text)]
            return [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]

        assert outside(change.text, change.new_spans) == outside(note.text, note.spans)
        for old, new in zip(note.spans, change.new_spans, strict=True):
            assert fold(change.text[new.start : new.end]).lower() != fold(note.text[old.start : old.end]).lower()
            assert change.moved(old) == new


@given(st.text(), st.sampled_from(["DATE", "AGE", "PERSON", "ID", "CONTACT", "LOCATION", "HOSPITAL", "OTHER"]))
def test_no_mention_of_any_kind_passes_through(replacer, mention, kind):
    assert surrogate(replacer, mention + "7", kind) != mention + "7"


@given(st.text("0123456789年月日岁-/.: 电话号姓名：王A@\n"))
def test_spans_are_in_order_and_apart_on_any_text(replacer, text):
    edges = [edge for span in replacer.find(text) for edge in span[:2]]
    assert edges == sorted(edges) and all(span.start < span.end <= len(text) for span in replacer.find(text))
    assert (replacer.redact(text) == text) == (not edges)


@given(
    st.lists(st.tuples(st.dates(dt.date(1950, 1, 1), dt.date(2030, 1, 1)), st.integers(0, 4)), min_size=2, max_size=5),
    st.text("abc", min_size=1),
)
def test_intervals_between_a_patients_dates_are_kept(replacer, dates, patient):
    texts = replacer.redact_many([f"于{SPELLINGS[at].format(date)}。" for date, at in dates], [patient] * len(dates))
    new = [dt.datetime.strptime(text[1:-1], FORMATS[at]).date() for text, (_, at) in zip(texts, dates, strict=True)]
    (offset,) = {after - before for after, (before, _) in zip(new, dates, strict=True)}
    assert offset.days % 7 == 0 and offset.days < -365


@pytest.mark.parametrize(
    ("mention", "expected"),
    [
        ("2020-01-1508:30", "2018-12-1108:30"),
        ("2020.1.15", "2018.12.11"),
        ("２０２０年１月１５日", "２０１８年１２月１１日"),
        ("二〇二〇年一月十五日", "二〇一八年十二月十一日"),
        ("民國109年1月15日", "民國107年12月11日"),
        ("109/01/15", "107/12/11"),
        ("1090115", "1071211"),
        ("Jan. 5th, 2020", "Dec. 1st, 2018"),
        ("15/01/2020", "11/12/2018"),
        ("2020年3月", "2019年2月"),
        ("2020年", "2019年"),
        ("3月5日下午3点", "1月30日下午3点"),
        ("2020-01-15T08:30:00+08:00", "2018-12-11T08:30:00+08:00"),
        ("次年1月5日", None),
        ("1930年1月5日", None),
        ("08:30", None),
        ("2020年春节", None),
        ("2020-02-30", None),
        ("农历三月初五", None),
    ],
)
def test_a_date_keeps_its_spelling_or_is_masked(mention, expected):
    assert shift_dates([mention], mention, -400) == [expected]


def test_a_date_without_a_year_takes_its_neighbours_and_a_very_old_one_is_masked():
    mentions = ["1925-01-01", "2020-02-27", "03-02", "4日"]
    assert shift_dates(mentions, "患者", -400) == [None, "2019-01-23", "01-27", "29日"]


def test_surrogates_follow_from_the_key_and_the_patient(replacer, key_file, tmp_path):
    text = "姓名：王芳，电话13812345678。王医生查房，住址：某市临江路18号"

    def redacted(key, patient):
        return bingli.Deidentifier.load(settings=bingli.RewriteSettings(mode="surrogate", key_file=key)).redact(
            text, patient
        )

    (tmp_path / "resaved").write_text(key_file.read_text() + "\r\n", "utf-8-sig")
    first = replacer.redact(text, "a")
    assert first == redacted(key_file, "a") == redacted(tmp_path / "resaved", "a")
    assert len({first, redacted(key_file, "b"), redacted(tmp_path / "new", "a")}) == 3
    assert (tmp_path / "new").stat().st_mode & 0o777 == 0o600
    assert re.match(r"姓名：(.{1,2}).，电话1\d{10}。\1医生查房", first)


def test_surnames_come_by_their_frequency(replacer):
    surnames = Counter(surrogate(replacer, "邬某", "PERSON", str(patient))[0] for patient in range(600))
    assert {name for name, _ in surnames.most_common(2)} < set("王李张刘陈") and len(surnames) > 60


def test_old_ages_form_one_group_and_never_stay(replacer):
    assert {surrogate(replacer, age, "AGE") for age in ("90岁", "97岁", "一百零二岁")} == {"90+岁"}
    assert all(int(surrogate(replacer, "89岁", "AGE", str(patient))[:-1]) < 89 for patient in range(20))
    keeper = bingli.Deidentifier.load(settings=bingli.RewriteSettings(keep=["age", "year"]))
    assert keeper.redact("60岁，93岁，2019年，1925年，2019年3月") == "60岁，[AGE]，2019年，[DATE]，[DATE]"


def test_a_surrogate_is_in_its_notes_script(replacer):
    names = {surrogate(replacer, "陳麗華", "PERSON", str(patient))[0] for patient in range(100)}
    assert "張" in names and "张" not in names
