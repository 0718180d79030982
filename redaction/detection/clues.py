"""Signs of PHI in structured data, which the detectors for running text do not read."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from corpus.folding import HAS_HAN, fold
from corpus.readers.field_names import canonical_name, is_clinical_section, metadata_role
from corpus.surrogates import name_table, value_lists
from redaction.detection.findings import CERTAIN, Finding
from redaction.identity import field_type

# What record systems write where they have no real value.
_PLACEHOLDER = re.compile(
    r"(?i)[\W_]*|[01yn]|无|暂无|不详|未知|未填写?|未提供|本人|患者|家属|同上|是|否|有|已签名?|未签名?"
    r"|true|false|yes|no|none|null|nan|nat|n/?a|nil|unknown|\[[A-Z]+\]"
)
# JSON, XML or a query string inside a text.
_FIELD_IN_TEXT = re.compile(
    r"""
      (["'])(?P<json_name>[^"'\n]{1,40})\1 \s*:\s* \[?\s* (?: (["'])(?P<json_value>[^"\n]{1,200}?)\3 | (?P<number>\d+) )
    | <(?:\w+:)?(?P<tag>[^\W\d][\w.-]{0,40}) (?:\s[^<>]*)? > \s* (?:<!\[CDATA\[)? (?P<content>[^<>\]]{1,200})
    | (?<=[?&\s;]) (?P<key>[^\W\d][\w.-]{0,40}) =
      (?: (["'])(?P<quoted>[^"'<>\n]{1,200})\8 | (?P<plain>[^\s&;"'<>]{1,200}) )
    """,
    re.VERBOSE,
)
_NAMED_ELEMENT = re.compile(
    r"""(?i)<\w+\s[^<>]*?\b(?:name|id|title|label|名称)\s*=\s*["'](?P<name>[^"'<>]{1,40})["']"""
    r"""(?:[^<>]*?\b(?:value|content)\s*=\s*["'](?P<attribute>[^"'<>]{1,200})|[^<>]*>\s*(?P<content>[^<>]{1,200}))"""
)
_WESTERN_NAME = re.compile(r"(?:[A-Z][\w'.-]*,? ?){1,4}")
_PLACE_SIGN = re.compile(
    r".[省市县縣区區镇鎮乡鄉村路街巷弄号號栋棟室楼樓苑园園厂廠司店局部院校学學所]|\d.*[A-Za-z]{2}|\d{5}"
)
_HAN_WORD = re.compile(f"{HAS_HAN.pattern}+")
_LATIN_NAME_PAIR = re.compile(r"(?i)(?<![a-z])(?=([a-z]{3,})(?:, ?|[ _.-])([a-z]{3,})(?![a-z]))")
# So common, and so seldom the start of another word, that a dictionary word with one of these is still a name.
_PLAIN_SURNAMES = "王李张刘陈杨赵吴孙徐朱郭郑谢韩冯邓曹彭潘蒋蔡魏吕姚卢崔谭廖贾"


def is_placeholder(value: str) -> bool:
    return _PLACEHOLDER.fullmatch(value) is not None


def fits_type(value: str, phi_type: str, label: str = "") -> bool:
    """Return whether `value` could be PHI of this type. It guards against a `label` that is not meant for the value."""
    if is_placeholder(value) or field_type(value) or is_clinical_section(value):
        return False
    if phi_type == "PERSON":
        # After 姓名 (name), a rare surname or an everyday word is a name too.
        is_named = canonical_name(label).rstrip(":").endswith("姓名") and 2 <= len(value) <= 4 and value.isalpha()
        return could_be_name(value) or (is_named and (value.startswith(_surnames()) or not _is_word(value)))
    num_digits = sum(map(str.isdigit, value))
    if phi_type in ("ID", "CONTACT"):
        return len(value) <= 60 and len(HAS_HAN.findall(value)) <= 4 and (num_digits >= 4 or "@" in value)
    if phi_type in ("DATE", "AGE"):
        return len(value) <= 30 and num_digits > 0
    is_place = phi_type != "PROFESSION" and _PLACE_SIGN.search(value) is not None
    return is_place and len(value) <= 100 and "。" not in value and not metadata_role(value)


def starts_with_given_name(value: str) -> bool:
    given_names, _ = _english_names()
    return " " in value and value.split()[0].title() in given_names


def could_be_name(value: str) -> bool:
    """Return whether `value` has the shape of a person's name."""
    name = fold(value).strip()
    if not HAS_HAN.search(name):
        return _WESTERN_NAME.fullmatch(name) is not None and sum(map(str.isalpha, name)) > 2
    name = name.replace(" ", "")
    if "·" in name:
        return len(name) <= 20
    return 2 <= len(name) <= 4 and name.isalpha() and name.startswith(_surnames()) and not is_ordinary_word(name)


@lru_cache(maxsize=4096)
def is_ordinary_word(folded: str) -> bool:
    """Return whether a possible Chinese name is in the dictionary for another reason, as 高血压 (hypertension) is."""
    return folded[0] not in _PLAIN_SURNAMES and _is_word(folded)


def _is_word(text: str) -> bool:
    """Return whether the dictionary has `text`, or two words of two characters that make it up."""
    import rjieba

    return all(len(word) > 1 for word in rjieba.cut(text, hmm=False)) and not text.startswith(_compound_surnames())


def find_bare_names(folded: str, given_characters: frozenset[str]) -> Iterator[Finding]:
    """Find the names that stand without context in a short value, such as a cell or a file name."""
    import rjieba

    for word in _HAN_WORD.finditer(folded):
        name = word[0]
        if len(name) > 3 or not could_be_name(name):
            continue
        usual = [character in given_characters for character in name[1:]]
        is_tagged_as_name = rjieba.tag(name) == [(name, "nr")]
        if (any(usual) and is_tagged_as_name) or (all(usual) and name[0] in _PLAIN_SURNAMES):
            yield Finding(*word.span(), "PERSON", CERTAIN)
    for pair in _LATIN_NAME_PAIR.finditer(folded):
        first, second = pair[1].title(), pair[2].title()
        given_names, surnames = _english_names()
        if (first in given_names and second in surnames) or (first in surnames and second in given_names):
            yield Finding(pair.start(1), pair.end(2), "PERSON", CERTAIN)


def find_fields_in_text(text: str) -> Iterator[Finding]:
    """Find the values of PHI fields in JSON, XML or a query string that is stored as text."""
    if not re.search("[<=\"']", text):
        return
    for match in _FIELD_IN_TEXT.finditer(text):
        name = match["json_name"] or match["tag"] or match["key"]
        yield from _field_value(name, match)
    for match in _NAMED_ELEMENT.finditer(text):
        yield from _field_value(match["name"], match)


def _field_value(name: str, match: re.Match[str]) -> Iterator[Finding]:
    """Yield the value in `match`, which is its last group, if the field `name` holds PHI."""
    phi_type = field_type(name)
    group = match.lastgroup or 0
    value = match[group].strip()
    if phi_type and fits_type(value, phi_type, name):
        start = match.start(group) + match[group].index(value)
        yield Finding(start, start + len(value), phi_type, CERTAIN)


@cache
def _compound_surnames() -> tuple[str, ...]:
    return tuple(value_lists("zh_CN")["compound_surname"])


@cache
def _surnames() -> tuple[str, ...]:
    lists = value_lists("zh_CN")
    common, _ = name_table("zh_CN", "last_names")
    return tuple({*common, *lists["rare_surname"], *_compound_surnames()})


@cache
def _english_names() -> tuple[frozenset[str], frozenset[str]]:
    lists = value_lists("en_US")
    given_names, _ = name_table("en_US", "first_names")
    surnames, _ = name_table("en_US", "last_names")
    return frozenset([*given_names, *lists["world_given"]]), frozenset([*surnames, *lists["world_surname"]])
