"""A real value that the detectors missed must not stand out among the surrogates."""

import datetime as dt
import re

import pytest
from faker.providers.person.en_US import Provider

import bingli

PATIENTS = [f"p{number}" for number in range(100)]


def surrogates(deidentifier, text):
    return deidentifier.redact_many([text] * len(PATIENTS), PATIENTS)


def test_an_id_number_is_valid_and_agrees_with_the_birth_date_and_sex(replacer):
    weights = (7, 9, 10, 5, 8, 4, 2, 1, 6, 3, 7, 9, 10, 5, 8, 4, 2, 1)
    for text in surrogates(replacer, "11010519491231002X 1949-12-31"):
        number, birth_date = text.split()
        assert (
            sum(int(digit.replace("X", "10")) * weight for digit, weight in zip(number, weights, strict=True)) % 11 == 1
        )
        assert number[6:14] == birth_date.replace("-", "")
        assert int(number[16]) % 2 == 0
        assert number[0] in "123456"


def test_an_id_number_does_not_reveal_an_age_over_89(replacer):
    assert all(int(number[6:10]) > 1940 for number in surrogates(replacer, "110105192512310021"))


def test_a_mobile_number_keeps_a_real_prefix_and_its_spacing(replacer):
    assert all(
        re.fullmatch(r"电话\+86 1[3-9]\d \d{4} \d{4}", text) for text in surrogates(replacer, "电话+86 138 0000 4711")
    )


def test_a_name_keeps_its_sex_and_does_not_contain_the_original(replacer):
    given_names = {text.split()[1] for text in surrogates(replacer, "Mrs. Ann Okafor")}
    assert given_names <= set(Provider.first_names_female)
    assert not any("ann" in name.lower() for name in given_names)
    assert not set("".join(surrogates(replacer, "姓名：王秀娟"))) & set("伟强军勇刚国")
    assert not set("".join(surrogates(replacer, "姓名：王建军"))) & set("芳娜丽娟霞秀")


def test_an_age_stays_so_that_it_agrees_with_the_dates(key_file):
    deidentifier = bingli.Deidentifier.load(settings=bingli.RewriteSettings(mode="surrogate", key_file=key_file))
    assert deidentifier.redact("47岁，其母93岁", "p1") == "47岁，其母90+岁"
    with pytest.raises(ValueError, match="needs --mode surrogate"):
        bingli.RewriteSettings(shift_ages=True)


def test_every_surrogate_fits_in_a_big5_file(tmp_path):
    rows = [
        f"{patient}{index},王小明,頭痛三天，無發熱。住址：香港沙田區大圍道8號" for patient in PATIENTS for index in "ab"
    ]
    (tmp_path / "a.csv").write_text("\n".join(["mrn,姓名,text", *rows]), "cp950")
    out = bingli.redact([tmp_path / "a.csv"], tmp_path / "b.csv", settings=bingli.RedactSettings(mode="surrogate"))
    assert "?" not in out.read_text("cp950")


def test_dates_do_not_depend_on_the_day_of_the_run(replacer, monkeypatch):
    class Later(dt.date):
        @classmethod
        def today(cls):
            return cls(2040, 1, 1)

    text = "1937年5月3日, seen 03/05/29"
    before = replacer.redact(text, "p1")
    monkeypatch.setattr(dt, "date", Later)
    assert replacer.redact(text, "p1") == before
    assert replacer.redact("1950年5月3日生，2045年1月2日入院", "p1").startswith("[DATE]")
