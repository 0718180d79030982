import pytest

import bingli
from corpus.document import Document
from redaction.detection.detectors.lists import read_list
from redaction.detection.detectors.rule_book import Rule, compiled, shipped_rules
from redaction.detection.findings import hidden_spans

FOUND = {
    "姓名：张\u200b三，电话138\u200b00000000": "姓名：[PERSON]，电话[CONTACT]",
    "<p>姓名：<b>王芳</b></p>\\n617-555-0123": "<p>姓名：<b>[PERSON]</b></p>\\n[CONTACT]",
    "2023-3-5至3-12，3月5日至12日，Mar 5-7, 2023，05MAR2023": "[DATE]至[DATE]，[DATE]至[DATE]，[DATE]，[DATE]",
    "2023-03-05T08:30:00+08:00，0571-88881234转8012": "[DATE]，[CONTACT]",
    "Name: SMITH, JOHN A  Patient: Mary O'Brien-Lee; Dr. J. van der Berg": (
        "Name: [PERSON]  Patient: [PERSON]; Dr. [PERSON]"
    ),
    "电话13800000000复诊": "电话[CONTACT]复诊",
    "电话１３８００００００００复诊": "电话[CONTACT]复诊",
    "请洽(02)2345-6789。": "请洽[CONTACT]。",
    "发至li.mei@example.org或见https://example.org/r?id=7。": "发至[CONTACT]或见[CONTACT]。",
    "身份证33010219800101123X已核": "身份证[ID]已核",
    "病歷號碼：12345678 身分證字號A123456789": "病歷號碼：[ID] 身分證字號[ID]",
    "于2020-01-1508:30入院": "于[DATE]入院",
    "民國112年3月5日及112/03/06回診": "[DATE]及[DATE]回診",
    "二〇二一年三月十五日出院": "[DATE]出院",
    "２０２１年３月５日上午９时查房": "[DATE]查房",
    "姓名：王芳性别：女年龄：52岁职业：教师": "姓名：[PERSON]性别：女年龄：[AGE]职业：[PROFESSION]",
    "现住址：某某市临江区望湖路18号3幢502室，已婚": "现住址：[LOCATION]，已婚",
    "病情平稳。\n医师签名：李 强/赵小敏": "病情平稳。\n医师签名：[PERSON]/[PERSON]",
    "Dr. Ann Lee saw a 91-year-old on March 3rd, 2021 (MRN: 44-1029), tel (617) 555-0142.": (
        "Dr. [PERSON] saw a [AGE]-year-old on [DATE] (MRN: [ID]), tel [CONTACT]."
    ),
}
KEPT = [
    "Patient: Denies chest pain. rs28934578，国药准字H20051234",
    "帕金森病，急救电话120，BP 120/80",
    "好发于65岁以上人群，15-45岁女性多见，病程10年",
    "WBC 6.5×10^9/L，PLT 250000/ul，青霉素800000单位，比例1:1000",
    "充足的日照有益，建议去正规医院。",
    "Parkinson's disease, Wells score 4, may take 5 mg",
]


@pytest.mark.parametrize(("text", "expected"), [*FOUND.items(), *zip(KEPT, KEPT, strict=True)])
def test_what_the_rules_hide_and_keep(masker, text, expected):
    assert masker.redact(text) == expected


def test_no_pattern_repeats_without_bound():
    pattern = compiled(Rule(type="ID", pattern=r"a+[*+]\+\d*+x{2,}")).pattern
    assert pattern == r"a{1,65}[*+]\+\d{0,64}+x{2,66}"
    assert not any("+" in compiled(rule).pattern.replace("}+", "")[-1:] for rule in shipped_rules().rules)


@pytest.mark.parametrize("filler", ["1", " ", "1 ", "1-", "一", "a", "A.", "号", "@"])
def test_phi_is_found_after_a_long_run(masker, filler):
    assert masker.redact(filler * 3_000 + "。电话13800000000").endswith("。电话[CONTACT]")


def test_a_hospitals_own_rules_and_lists(tmp_path):
    rules = """
    rules:
      - {type: ID, cues: 腕带, pattern: '<cue>（(\\w+)）'}
      - {type: WARD, pattern: '[甲乙]區'}
    keep: 发病时间不详 10:30医嘱
    """
    (tmp_path / "rules.yaml").write_text(rules, "gb18030")
    (tmp_path / "staff.csv").write_text("职工名册\n工号,姓名,科室\n#N/A,欧阳夏\0,内科\n2,李 强,外科\n", "utf-16")
    settings = bingli.RewriteSettings(rules=[tmp_path / "rules.yaml"], names=[tmp_path / "staff.csv"])
    redacted = bingli.Deidentifier.load(settings=settings).redact("歐陽夏与李强在内科乙区核对腕带(红七)及10:30医嘱")
    assert redacted == "[PERSON]与[PERSON]在内科[WARD]核对腕带([ID])及10:30医嘱"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("rules:\n- {type: ID, pattern: '(a'}", "rule 1"),
        ("rules:\n- {type: ID, pattern: 'a*'}", "empty text"),
        ("rules:\n- {type: ID, pattern: '<nothing>'}", "no part"),
        ("rules:\n- {type: ID, pattern: a, cues: b}", "<cue>"),
        ("rule: []", "Did you mean 'rules'"),
        ("- a", "not a rule file"),
    ],
)
def test_a_bad_rule_file_names_its_fault(tmp_path, content, cause):
    (tmp_path / "rules.yaml").write_text(content)
    with pytest.raises(bingli.UserError, match=cause):
        bingli.Deidentifier.load(settings=bingli.RewriteSettings(rules=[tmp_path / "rules.yaml"]))


def test_a_list_with_counts_and_bare_carriage_returns(tmp_path):
    (tmp_path / "places.txt").write_bytes("\ufeff甲乙村\t3?\r丙丁镇\t12\r".encode())
    assert read_list(tmp_path / "places.txt", "LOCATION") == ["甲乙村", "丙丁镇"]


def test_a_records_known_details_are_found_in_its_text(masker):
    note = Document("", "小雨说她住青石巷，编号K-77。", record={"患者姓名": "小雨", "住址": "青石巷", "科室": "她住"})
    assert [note.text[span.start : span.end] for span in hidden_spans(masker.decide([note])[0])][:2] == [
        "小雨",
        "青石巷",
    ]


def test_a_name_found_once_is_hidden_in_all_of_that_patients_notes(masker):
    texts = ["姓名：林小禾，女", "林小禾今日好转", "林小禾今日好转"]
    assert masker.redact_many(texts, ["a", "a", "b"])[1:] == ["[PERSON]今日好转", "林小禾今日好转"]
