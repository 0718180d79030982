import re

import pytest

import bingli
from redaction.detection.detectors.rule_book import Rule, compile_rule, shipped_rules

MASKED = {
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
UNCHANGED = [
    "Patient: Denies chest pain. rs28934578，国药准字H20051234",
    "帕金森病，急救电话120，BP 120/80",
    "好发于65岁以上人群，15-45岁女性多见，病程10年",
    "WBC 6.5×10^9/L，PLT 250000/ul，青霉素800000单位，比例1:1000",
    "麻烦医生看看。谢谢大夫！应在医生指导下服药。谢谢",
    "充足的日照有益，建议去正规医院。",
    "Parkinson's disease, Wells score 4, may take 5 mg",
]


@pytest.mark.parametrize(("text", "expected"), [*MASKED.items(), *zip(UNCHANGED, UNCHANGED, strict=True)])
def test_what_the_rules_hide_and_keep(masker, text, expected):
    assert masker.redact(text) == expected


def test_compiling_bounds_quantifiers_but_not_literals():
    pattern = compile_rule(Rule(type="ID", pattern=r"a+[*+]\+\d*+x{2,}")).pattern
    assert pattern == r"a{1,65}[*+]\+\d{0,64}+x{2,66}"


def test_no_built_in_rule_repeats_without_bound(capsys):
    def is_unbounded(pattern):
        re.compile(pattern, re.DEBUG)  # Prints the parse tree.
        return "MAXREPEAT" in capsys.readouterr().out

    assert is_unbounded(r"a(?:b\d*c)?d")
    assert [rule.pattern for rule in shipped_rules().rules if is_unbounded(compile_rule(rule).pattern)] == []


@pytest.mark.parametrize("filler", ["1", " ", "1 ", "1-", "一", "a", "A.", "号", "@"])
def test_phi_is_found_after_a_long_run(masker, filler):
    assert masker.redact(filler * 3_000 + "。电话13800000000").endswith("。电话[CONTACT]")


def load_with_rules(folder, content):
    (folder / "rules.yaml").write_text(content, "utf-8")
    return bingli.Deidentifier.load(settings=bingli.RewriteSettings(rules=[folder / "rules.yaml"]))


def test_a_tag_that_may_hold_phi_is_searched_too(masker):
    assert masker.redact('<span title="13800000000">电话</span>') == '<span title="[CONTACT]">电话</span>'


def test_the_allow_list_drops_only_findings_that_lie_wholly_inside_a_term(tmp_path):
    deidentifier = load_with_rules(tmp_path, "rules: [{type: ID, pattern: '甲乙丙?'}]\nkeep: 某甲乙")
    assert deidentifier.redact("某甲乙，某甲乙丙，甲乙") == "某甲乙，某[ID]，[ID]"


def test_a_number_rule_may_use_a_back_reference(tmp_path):
    deidentifier = load_with_rules(tmp_path, r"rules: [{type: ID, at: number, pattern: '((\d)床\2)'}]")
    assert deidentifier.redact("7床7，7床8") == "[ID]，7床8"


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
def test_an_invalid_rule_file_is_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(bingli.UserError, match=cause):
        load_with_rules(tmp_path, content)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("医师签名：禤明", "医师签名：[PERSON]"),
        ("患者签名：拒绝签字", None),
        ("工作单位名称：青禾纺织厂", "工作单位名称：[LOCATION]"),
        ("tel 01 23 45 67 89, 或 138 00 00 47 11。", "tel [CONTACT], 或 [CONTACT]。"),
        ("心率 72 80 76 88 90 84", None),
        ("粤A12B45追尾", "[ID]追尾"),
        ("MAC a4:5e:60:d1:22:9f, IP fe80::1ff:fe23:4567", "MAC [ID], IP [CONTACT]"),
        ("于2021年3月\n15日入院，电话1380000\n4711", "于[DATE]入院，电话[CONTACT]"),
        ("体重\n70\n72\n1234567 mL", None),
        (
            "Surname: Okafor\nNext of kin: Ebele Obi\nAged 94.\nTom Adeyo, MD",
            "Surname: [PERSON]\nNext of kin: [PERSON]\nAged [AGE].\n[PERSON], MD",
        ),
        ("Name: John Parkinson. Parkinson disease.", "Name: [PERSON]. Parkinson disease."),
    ],
)
def test_labels_devices_and_broken_lines(masker, text, expected):
    assert masker.redact(text) == (expected or text)


def test_a_listed_name_is_found_in_lower_case_unless_it_is_a_word(tmp_path):
    (tmp_path / "staff.txt").write_text("Adeyo\nBrown\n")
    deidentifier = bingli.Deidentifier.load(settings=bingli.RewriteSettings(names=[tmp_path / "staff.txt"]))
    assert deidentifier.redact("brown sputum, told adeyo and Brown") == "brown sputum, told [PERSON] and [PERSON]"
