"""Signs of PHI in structured data, which the detectors for running text do not read."""

import re
from collections.abc import Iterator

from corpus.folding import HAS_HAN, fold
from corpus.readers.field_names import canonical_name, is_clinical_section, is_known_field, mentions_person
from redaction.detection.findings import CERTAIN, Finding
from redaction.detection.person_names import (
    could_be_name,
    is_likely_name,
    is_never_a_name,
    is_transliterated,
    starts_with_surname,
)
from redaction.identity import field_type

# What record systems write where they have no real value.
_PLACEHOLDER = re.compile(
    r"(?i)[\W_]*|[01yn]|无|暂无|不详|未知|未填写?|未提供|-*请(?:选择|输入|填写)-*|本人|患者|家属|同上|是|否|有|已签名?|未签名?"
    # A field's data type, which a table of fields gives between the label and the value.
    r"|文本|字符[串型]?"
    r"|孙子|孙女|儿子|女儿|配偶|父亲|母亲|合计|总计|小计|total|true|false|yes|no|none|null|nan|nat|n/?a|nil|unknown|\[[A-Z]+\]"
)
# JSON, XML, a query string, a script or a DICOM dump inside a text.
_FIELD_IN_TEXT = re.compile(
    r"""
      (?P<q1>["'])(?P<json_name>[^"'\n]{1,40})(?P=q1) \s*:\s* \[?\s*
      (?: (?P<q2>["'])(?P<json_value>[^"\n]{1,200}?)(?P=q2) | (?P<number>\d+) )
    | [(\[] ["'](?P<pair_name>[^"'\n]{1,40})["'] ,\ ? ["']?(?P<pair_value>[^"'\n)\]]{1,200}) ["']? [)\]]
    | \( (?P<dicom_tag>00[0-4][\da-fA-F], \ ?[\da-fA-F]{4}) \) [^\['\n]{1,50} [\['] (?P<dicom_value>[^\]'\n]{1,200})
    | <(?:\w+:)?(?P<tag>[^\W\d][\w.-]{0,40}) (?:\s[^<>]*)? > \s* (?:<!\[CDATA\[)? (?P<content>[^<>\]]{1,200})
    | (?<![^?&\s;,({]) (?P<key>[^\W\d][\w.-]{0,40})
      (?: \ ?[:=]\ ? (?P<q3>["'])(?P<quoted>[^"'<>\n]{1,200})(?P=q3) | = (?P<plain>[^\s&;,"'<>)}]{1,200}) )
    """,
    re.VERBOSE,
)
_NAMED_ELEMENT = re.compile(
    r"""(?i)<\w+\s[^<>]*?\b(?:name|id|title|label|名称)\s*=\s*["'](?P<name>[^"'<>]{1,40})["']"""
    r"""(?:[^<>]*?\b(?:value|content)\s*=\s*["'](?P<attribute>[^"'<>]{1,200})|[^<>]*>\s*(?P<content>[^<>]{1,200}))"""
)
_PLACE_SIGN = re.compile(
    r".[省市县縣区區镇鎮乡鄉村路街巷弄号號栋棟室楼樓苑园園厂廠司店局部院校学學所]|\d.*[A-Za-z]{2}|\d{5}"
)
_DEPARTMENT = re.compile(r"(?i)[^院]{0,10}(?:科|科室|病区|病房|诊室|门诊|护理单元|ICU|CCU)|\w{0,4}(?:床|号房)")
_HAN = HAS_HAN.pattern
# A name after a label's end, perhaps on the next line, spaced out, or with a second name after it.
_NAME_AFTER_LABEL = re.compile(
    rf"(?:[:\]】]|(?<=[姓签]名)|(?<=姓 名))[\s_|:]{{0,8}}(?P<names>(?:{_HAN} ){{1,3}}{_HAN}(?!{_HAN})"
    rf"|{_HAN}{{2,4}}(?: ?[/、] ?{_HAN}{{2,4}}){{0,4}}(?!{_HAN}))"
)
# A number after a label's end, or after the dots or the line that a form leaves for it.
_NUMBER_AFTER_LABEL = re.compile(r"(?<=[号码话)])[ :_.…-]{1,20}(?P<number>[A-Z]{0,4}\d[\dA-Z-]{4,24})(?![\d.])")
# A label may be spaced out, and a remark in brackets or its English form may follow it.
_LABEL_AT_END = re.compile(
    rf"({_HAN}{{2,10}}|(?:{_HAN} {{1,4}}){{1,4}}{_HAN})(?:/关系|\({_HAN}{{1,8}}\))?"
    r"[\s/(]*(?:[A-Za-z][A-Za-z ]{1,20}\)?\s*)?\Z"
)
_AFTER_NAME = re.compile(rf"(?<={_HAN})(?:[/(、].*|之[大小长次二三]?[子女婴].?|[的之]?(?:宝宝|婴儿|新生儿)|家属)$")
_LABEL_WINDOW = 36


def is_placeholder(value: str) -> bool:
    return _PLACEHOLDER.fullmatch(value) is not None


def holds_no_phi(value: str, phi_type: str) -> bool:
    """Return whether a field of this type has a placeholder, or a department where a hospital's name may stand."""
    if phi_type == "HOSPITAL" and _DEPARTMENT.fullmatch(fold(value)):
        return True
    return is_placeholder(value)


def labelled_type(label: str, value: str) -> str | None:
    """Return the PHI type of `value`, if `label` names one and the value fits it.

    In a form or a text, a label need not be meant for the value that happens to stand beside it.
    """
    if phi_type := field_type(label):
        return phi_type if fits_type(value, phi_type, label) else None
    has_full_name = HAS_HAN.search(value) or " " in value.strip()
    return "PERSON" if has_full_name and mentions_person(label) and is_likely_name(value) else None


def fits_type(value: str, phi_type: str, label: str = "") -> bool:
    """Return whether `value` could be PHI of this type."""
    if holds_no_phi(value, phi_type) or is_label(value) or is_clinical_section(value):
        return False
    if phi_type == "PERSON":
        # After 姓名 (name) or 联系人 (contact), a rare surname or an everyday word is a name too.
        needs_name = "姓名" in canonical_name(label) or label.endswith("联系人")
        is_short_word = 2 <= len(value) <= 4 and value.isalpha() and not value.isascii()
        if needs_name and is_short_word and not is_never_a_name(fold(value)):
            return True
        return could_be_name(first_name_in(value)) or is_transliterated(first_name_in(value))
    num_digits = sum(map(str.isdigit, value))
    if phi_type in ("ID", "CONTACT"):
        return len(value) <= 60 and len(HAS_HAN.findall(value)) <= 4 and (num_digits >= 4 or "@" in value)
    if phi_type in ("DATE", "AGE"):
        return len(value) <= 30 and num_digits > 0
    is_place = phi_type != "PROFESSION" and _PLACE_SIGN.search(value) is not None
    return is_place and len(value) <= 100 and not re.search("[。？?]", value)


def first_name_in(value: str) -> str:
    """Return the name at the start of a value such as 赵刚/夫 (husband), or 王芳之子 (a newborn: son of Wang Fang)."""
    return _AFTER_NAME.sub("", fold(value))


def is_label(text: str) -> bool:
    """Return whether a cell or a word is the name of a field that bingli knows."""
    # A name such as 金日 ends like the name of a date field.
    return is_known_field(text) and not (len(text) <= 3 and text[-1] in "日名" and starts_with_surname(text))


def find_names_after_labels(folded: str) -> Iterator[Finding]:
    """Find the Chinese names that follow the name of any field for a person, such as 【家属】 or 姓 名."""
    for match in _NAME_AFTER_LABEL.finditer(folded):
        label = _label_before(folded, match.start())
        if field_type(label) != "PERSON":
            continue
        # After 医生 (doctor) or 患者 (patient), the words may be what that person said.
        is_name = could_be_name if label.endswith(("名", "联系人")) else is_likely_name
        for name in re.finditer(r"[^/、 ](?:[^/、]*[^/、 ])?", match["names"]):
            if (is_name(name[0]) or is_transliterated(name[0])) and not is_label(name[0]):
                start = match.start("names")
                yield Finding(start + name.start(), start + name.end(), "PERSON", CERTAIN)


def find_numbers_after_labels(folded: str) -> Iterator[Finding]:
    """Find the IDs and phone numbers that follow a label as forms print it, such as 住 院 号……."""
    for match in _NUMBER_AFTER_LABEL.finditer(folded):
        phi_type = labelled_type(_label_before(folded, match.start()), match["number"])
        if phi_type in ("ID", "CONTACT"):
            yield Finding(*match.span("number"), phi_type, CERTAIN)


def _label_before(folded: str, end: int) -> str:
    match = _LABEL_AT_END.search(folded[max(end - _LABEL_WINDOW, 0) : end])
    return match[1].replace(" ", "") if match else ""


def find_fields_in_text(text: str) -> Iterator[Finding]:
    """Find the values of PHI fields in JSON, XML, a query string or a script that is stored as text."""
    if not re.search(r"""[<="']|\(00""", text):
        return
    for match in _FIELD_IN_TEXT.finditer(text):
        name = (
            match["json_name"]
            or match["pair_name"]
            or match["tag"]
            or match["key"]
            or match["dicom_tag"].replace(",", "")
        )
        yield from _field_value(name, match)
    for match in _NAMED_ELEMENT.finditer(text):
        yield from _field_value(match["name"], match)


def _field_value(name: str, match: re.Match[str]) -> Iterator[Finding]:
    """Yield the value in `match`, which is its last group, if the field `name` holds PHI."""
    group = match.lastgroup or 0
    value = match[group].strip()
    if phi_type := labelled_type(name, value):
        start = match.start(group) + match[group].index(value)
        yield Finding(start, start + len(value), phi_type, CERTAIN)
