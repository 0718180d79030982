"""The cleaning rules and filters."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bingli import CorpusSettings
from corpus.cleaning.rules import Cleaner

# Real clinical writing that looks like markup, a placeholder or mojibake.
CLINICAL_TEXTS = [
    "P<0.05，HR>100",
    "a<b and c>d",
    "白细胞6.5×10⁹/L，①2片，Ⅱ型，５ｍｇ",
    "R&D; T 38°±0.5，3µg",
    "【主诉】{咳嗽}3天[2]",
    "niño, atenção, Ça, ½",
    "开水烫伤，屯溪区人",
    "血钾3.1mmol/L",
    "××××年××月，咳嗽······",
]


def clean(text, **settings):
    """Return the cleaned text and the reason to drop it."""
    return Cleaner(CorpusSettings(**settings))(text)


@pytest.mark.parametrize("text", CLINICAL_TEXTS)
def test_clinical_text_is_unchanged(text):
    assert clean(text) == (text, None)


RULE_CASES = [
    ("markup", '<p class="a">P<0.05，HR>100</p><br/><!-- x -->白细胞10<sup>9</sup>', "P<0.05，HR>100\n白细胞10⁹"),
    ("markup", "<style>p{}</style><tr><td>血钾</td><td>3.1</td><td>5</td></tr>", "血钾 3.1 5"),
    ("markup", '<del>左</del><ins>右</ins>肺10<sup style="a:b"><span>9</span></sup>', "右肺10⁹"),
    ("mojibake", "每日口服10\ufffd20mg", "每日口服10 20mg"),
    ("entities", "血压&nbsp;&gt;140&#x3002;&amp;lt;b&amp;gt;高", "血压 >140。高"),
    ("controls", "患\u200b者\x00发\ufeff热", "患者发热"),
    ("whitespace", " 患者\u3000\t发热 \r\n\r\n咳嗽\r", "患者 发热\n咳嗽"),
    ("placeholders", "主诉：{{chief}}[请输入主诉]头痛____{姓名}${x}【待填写】", "主诉：头痛"),
    ("mojibake", "患者发热，咳嗽".encode().decode("latin-1"), "患者发热，咳嗽"),
    ("mojibake", "诊断：" + "患者发热".encode("gbk").decode("cp1252"), "诊断：患者发热"),
    ("mojibake", "诊断为肺炎，".encode().decode("gb18030"), "诊断为肺炎，"),
    ("mojibake", "cafÃ© con leche", "café con leche"),
    ("mojibake", "患者今日仍有发热锟斤拷，咳嗽较前明显减轻", "患者今日仍有发热，咳嗽较前明显减轻"),
]


@pytest.mark.parametrize(("rule", "raw", "expected"), RULE_CASES)
def test_each_rule_works_and_can_be_turned_off(rule, raw, expected):
    assert clean(raw) == (expected, None)
    assert clean(raw, without=[rule])[0] != expected


@pytest.mark.parametrize(
    ("reason", "text"),
    [
        ("garbled", "锟斤拷锟斤拷患者锟斤拷发热咳嗽"),
        ("garbled", "????????,CT????MRI"),
        ("no_prose", "12.5 13.1 --- 0.02 | 88"),
        ("no_prose", "QUJD/x+Z9" * 40),
        ("repetitive", "测试测试测试测试测试"),
    ],
)
def test_each_filter_works_and_can_be_turned_off(reason, text):
    assert clean(text)[1] == reason
    assert clean(text, without=[reason])[1] is None


def test_traditional_is_converted_only_on_request():
    assert clean("病人發燒，頭痛")[0] == "病人發燒，頭痛"
    assert clean("病人發燒，頭痛", simplify=True)[0] == "病人发烧，头痛"


NOISY_LINE_BREAKS = ["<br>", "</p><p>", "\r\n", "\u200b\n", "&nbsp;\n"]


@given(st.lists(st.tuples(st.sampled_from(CLINICAL_TEXTS), st.sampled_from(NOISY_LINE_BREAKS))))
def test_noise_between_lines_is_removed_and_the_lines_are_kept(parts):
    cleaned, _ = clean("".join(line + noise for line, noise in parts))
    assert cleaned == "\n".join(line for line, _ in parts)


@given(st.text(st.characters(exclude_categories=["Cs"]) | st.sampled_from("<>&;#{}[]锛€Ã©»¼")))
def test_any_text_comes_out_tidy(text):
    cleaned, _ = clean(text)
    assert cleaned == cleaned.strip()
    assert "\0" not in cleaned
    assert "\n\n" not in cleaned
    cleaned.encode()  # Raises if cleaning made a lone surrogate.


@pytest.mark.parametrize("unit", ["<", "<a ", "<!--", "<script>", "&amp;", "{{", " ", "[请输入", "Ã", "<a b=c "])
def test_no_pattern_takes_quadratic_time_on_a_long_run(unit):
    assert clean("患者" + unit * 100_000 + "发热")[0].startswith("患者")


def test_an_unknown_entity_is_unchanged():
    assert clean("see chart&notes; stable")[0] == "see chart&notes; stable"


def test_removing_a_lost_character_leaves_no_extra_whitespace():
    assert clean("患者今日无发热咳嗽 \ufffd\n\ufffd\n继续口服药物治疗")[0] == "患者今日无发热咳嗽\n继续口服药物治疗"


def test_a_rare_name_is_not_mistaken_for_mojibake():
    assert clean("患者王锛，今日无发热")[0] == "患者王锛，今日无发热"
