import datetime as dt

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redaction.anonymization.dates import shift_dates

# How to write a date with `str.format`, and how to read it back with `strptime`.
FORMATS = [
    ("{:%Y-%m-%d}", "%Y-%m-%d"),
    ("{:%Y/%m/%d %H:%M}", "%Y/%m/%d %H:%M"),
    ("{0.year}年{0.month}月{0.day}日", "%Y年%m月%d日"),
    ("{:%Y%m%d}", "%Y%m%d"),
    ("{:%B %d, %Y}", "%B %d, %Y"),
]
DATES = st.dates(dt.date(1950, 1, 1), dt.date(2030, 1, 1))


@given(st.lists(st.tuples(DATES, st.sampled_from(FORMATS)), min_size=2, max_size=5), st.text("abc", min_size=1))
def test_intervals_between_a_patients_dates_are_kept(replacer, dates, patient_id):
    texts = [f"于{template.format(date)}。" for date, (template, _) in dates]
    redacted = replacer.redact_many(texts, [patient_id] * len(texts))
    offsets = {
        dt.datetime.strptime(text, f"于{pattern}。").date() - date
        for text, (date, (_, pattern)) in zip(redacted, dates, strict=True)
    }
    (offset,) = offsets
    assert offset.days % 7 == 0
    assert offset.days < -365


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
def test_a_date_keeps_its_format_or_is_masked(mention, expected):
    assert shift_dates([mention], mention, -400) == [expected]


def test_a_partial_date_is_completed_from_its_neighbours_and_a_very_old_one_is_masked():
    mentions = ["1925-01-01", "2020-02-27", "03-02", "4日"]
    assert shift_dates(mentions, "患者", -400) == [None, "2019-01-23", "01-27", "29日"]


def test_a_day_alone_takes_the_month_of_the_date_before_it():
    assert shift_dates(["2021-01-10", "2021-03-10", "3日"], "患者", -7)[-1] == "24日"


@pytest.mark.parametrize(
    ("mentions", "note_text", "order", "expected"),
    [
        (["05/03/2023"], "English", "auto", "04/26/2023"),
        (["05/03/2023"], "English", "dmy", "26/02/2023"),
        (["05/03/2023", "25/03/2023"], "English", "auto", "26/02/2023"),
        (["05/03/2023"], "患者", "auto", "26/02/2023"),
        (["05/03/2023"], "患者", "mdy", "04/26/2023"),
        (["05/03/2023", "03/25/2023"], "患者", "auto", "04/26/2023"),
    ],
)
def test_the_order_of_day_and_month(mentions, note_text, order, expected):
    assert shift_dates(mentions, note_text, -7, order)[0] == expected


def test_no_offset_leaves_a_date_in_its_month(replacer):
    patient_ids = [str(number) for number in range(100)]
    redacted = replacer.redact_many(["2020-06-15"] * len(patient_ids), patient_ids)
    assert not any("-06-" in text for text in redacted)


def test_notes_without_a_patient_do_not_share_an_offset(replacer):
    redacted = replacer.redact_many([f"2020-06-15 {word}" for word in ("fever", "cough", "rash", "pain")])
    assert len({text[:10] for text in redacted}) > 1
