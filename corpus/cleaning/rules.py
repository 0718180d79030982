"""`Cleaner`: the cleaning rules in the order that they run, and the filters that drop unusable notes."""

import re
from collections.abc import Callable

from corpus.cleaning.documents import extract_document_text, is_unread_document
from corpus.cleaning.escapes import decode_escapes
from corpus.cleaning.markup import strip_markup, unescape_entities
from corpus.cleaning.mojibake import REPLACEMENT_CHARACTER, fix_mojibake
from corpus.folding import to_simplified
from corpus.settings import CorpusSettings

# Control, zero-width and text-direction characters. Tabs and line breaks are not among them.
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]")
_OTHER_SPACES = "\t\xa0\u2000-\u200a\u202f\u205f\u3000"
_IRREGULAR_SPACE = re.compile(f"[ {_OTHER_SPACES}]{{2,}}|[{_OTHER_SPACES}]")

# A form's instruction to the writer, such as 请输入主诉 ("enter the chief complaint").
_PROMPT = (
    "(?:[请請](?:输入|輸入|填写|填寫|选择|選擇|录入)|点击|单击|双击|待填|未填|在此|此处"
    r"|(?:enter|insert|select|click) )[^\]】}>\n]{0,30}"
)
# The name of a form's field, such as 姓名 ("name") or patient_name.
_FIELD_NAME = (
    "(?:患者|病人)?(?:姓名|性别|年龄|主诉|现病史|既往史|诊断|日期|时间|科室|床号|住院号|签名|医师签名)"
    "|[a-z]+(?:_[a-z]+)+"
)
# Brackets alone do not make a placeholder: some editors put braces around filled-in values, and 【主诉】 is a heading.
_PLACEHOLDER_FORMS = (
    r"\{\{[^{}\n]{0,40}\}\}",  # {{anything}}
    r"\$\{[^{}\n]{0,40}\}",  # ${anything}
    r"\{" + f"(?:{_FIELD_NAME}|{_PROMPT}| *)" + r"\}",
    rf"\[(?:{_PROMPT})\]",
    f"【(?:{_PROMPT}| *)】",
    f"<{_PROMPT}>",
    "[_＿]{3,}",
)
_PLACEHOLDER = re.compile("|".join(_PLACEHOLDER_FORMS), re.IGNORECASE)
# A quick test that lets most notes skip the slower pattern.
_PLACEHOLDER_START = re.compile(r"[{\[【<_＿]")
# How databases and data frames write a missing value. In a note that joins several fields, it is a line of its own.
_MISSING_VALUE = re.compile(r"\n[ \t]*+(?:[(<\[]?(?:NULL|null|Null)[)>\]]?|\\N|nan|NaN|#N/A|<NA>)[ \t\r]*+(?![^\n])")

# Lost characters, private-use characters, and runs of question marks.
_GARBLED = re.compile(f"[{REPLACEMENT_CHARACTER}\ue000-\uf8ff]|\\?{{4,}}")
_LOST_INSIDE_WORD = re.compile(f"(?<=[0-9A-Za-z]){REPLACEMENT_CHARACTER}++(?=[0-9A-Za-z])")
_LETTERS = re.compile(r"[^\W\d_]+")
_SHORT_STRING_REPEATED = re.compile(r"(.{1,4})\1{4,}+", re.DOTALL)
_BASE64 = re.compile(r"[A-Za-z0-9+/=\n]{200,}")
_MAX_GARBLED_SHARE = 0.2
_MIN_LETTER_SHARE = 0.1


def _remove_invisible(text: str) -> str:
    return _INVISIBLE.sub("", text)


def _remove_placeholders(text: str) -> str:
    if not _PLACEHOLDER_START.search(text):
        return text
    return _PLACEHOLDER.sub("", text)


def _remove_missing_values(text: str) -> str:
    # As one line among others, "None" is an answer.
    if text == "None":
        return ""
    return _MISSING_VALUE.sub("\n", "\n" + text)[1:]


def _normalize_whitespace(text: str) -> str:
    """Use single plain spaces and plain line breaks, strip each line, and remove empty lines."""
    lines = _IRREGULAR_SPACE.sub(" ", text).splitlines()
    stripped = map(str.strip, lines)
    return "\n".join(filter(None, stripped))


def _is_garbled(text: str) -> bool:
    garbled_length = sum(map(len, _GARBLED.findall(text)))
    return garbled_length > _MAX_GARBLED_SHARE * len(text)


def _has_no_prose(text: str) -> bool:
    """Return whether a text has very few letters, or is one base64 string.

    It counts characters and not words, because Chinese has no spaces between words.
    """
    letters_needed = _MIN_LETTER_SHARE * len(text)
    for run in _LETTERS.finditer(text):
        letters_needed -= len(run[0])
        if letters_needed <= 0:
            return _BASE64.fullmatch(text) is not None
    return True


def _is_repetitive(text: str) -> bool:
    return _SHORT_STRING_REPEATED.fullmatch(text) is not None


# Each rule and filter is listed with its name for `--without`.
_RULES: tuple[tuple[str, Callable[[str], str]], ...] = (
    ("escapes", decode_escapes),
    ("markup", extract_document_text),
    # This runs early, because misread bytes can look like the control characters that a later rule removes.
    ("mojibake", fix_mojibake),
    ("markup", strip_markup),
    ("entities", unescape_entities),
    # Markup is often stored escaped, and appears only after the entities are decoded.
    ("markup", extract_document_text),
    ("markup", strip_markup),
    ("controls", _remove_invisible),
    ("placeholders", _remove_placeholders),
    ("placeholders", _remove_missing_values),
    ("whitespace", _normalize_whitespace),
)
_FILTERS: tuple[tuple[str, Callable[[str], bool]], ...] = (
    ("markup", is_unread_document),
    ("garbled", _is_garbled),
    ("no_prose", _has_no_prose),
    ("repetitive", _is_repetitive),
)


class Cleaner:
    """Applies the enabled cleaning rules and filters to one note at a time."""

    def __init__(self, settings: CorpusSettings) -> None:
        self._settings = settings
        self._rules = [rule for name, rule in _RULES if settings.is_enabled(name)]
        self._filters = [(name, rejects) for name, rejects in _FILTERS if settings.is_enabled(name)]
        if settings.simplify:
            self._rules.append(to_simplified)

    def __call__(self, text: str) -> tuple[str, str | None]:
        """Return the cleaned text, and the reason to drop the note (None to keep it)."""
        for rule in self._rules:
            text = rule(text)
        # The filters come before lost characters are removed, because `garbled` counts them.
        failed_filter = self._find_failed_filter(text)
        text = self._remove_lost_characters(text)

        if failed_filter:
            return text, failed_filter
        if not text.strip():
            return text, "empty"
        if len(text) < self._settings.min_chars:
            return text, "too_short"
        return text, None

    def _find_failed_filter(self, text: str) -> str | None:
        if not text:
            return None
        return next((name for name, rejects in self._filters if rejects(text)), None)

    def _remove_lost_characters(self, text: str) -> str:
        if REPLACEMENT_CHARACTER not in text or not self._settings.is_enabled("mojibake"):
            return text
        # Leave a space between letters or digits, so that 10～20mg with its ～ lost does not become 1020mg.
        text = _LOST_INSIDE_WORD.sub(" ", text)
        text = text.replace(REPLACEMENT_CHARACTER, "")
        if self._settings.is_enabled("whitespace"):
            text = _normalize_whitespace(text)
        return text
