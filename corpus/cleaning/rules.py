"""The cleaning rules in their order, and the filters that judge the result."""

import re
from collections.abc import Callable

from corpus.cleaning.markup import strip_markup, unescape_entities
from corpus.cleaning.mojibake import LOST, mend_mojibake
from corpus.folding import to_simplified
from corpus.settings import CorpusSettings

_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]")
_ODD_SPACES = re.compile("[ \t\xa0\u2000-\u200a\u202f\u205f\u3000]{2,}|[\t\xa0\u2000-\u200a\u202f\u205f\u3000]")

_PROMPT = (
    "(?:[请請](?:输入|輸入|填写|填寫|选择|選擇|录入)|点击|单击|双击|待填|未填|在此|此处"
    r"|(?:enter|insert|select|click) )[^\]】}>\n]{0,30}"
)
_FIELD = (
    "(?:患者|病人)?(?:姓名|性别|年龄|主诉|现病史|既往史|诊断|日期|时间|科室|床号|住院号|签名|医师签名)"
    "|[a-z]+(?:_[a-z]+)+"
)
# Some editors wrap filled-in values in braces, and 【主诉】 is a heading, so a bracket alone proves nothing.
_PLACEHOLDER = re.compile(
    rf"\{{\{{[^{{}}\n]{{0,40}}\}}\}}|\$\{{[^{{}}\n]{{0,40}}\}}|\{{(?:{_FIELD}|{_PROMPT}| *)\}}"
    rf"|\[(?:{_PROMPT})\]|【(?:{_PROMPT}| *)】|<{_PROMPT}>|[_＿]{{3,}}",
    re.IGNORECASE,
)
_PLACEHOLDER_SIGN = re.compile(r"[{\[【<_＿]")

_GARBLE = re.compile(f"[{LOST}\ue000-\uf8ff]|\\?{{4,}}")
_LOST_INSIDE = re.compile(f"(?<=[0-9A-Za-z]){LOST}++(?=[0-9A-Za-z])")
_LETTERS = re.compile(r"[^\W\d_]+")
_ONE_THING_REPEATED = re.compile(r"(.{1,4})\1{4,}+", re.DOTALL)
_ENCODED = re.compile(r"[A-Za-z0-9+/=\n]{200,}")
_MOST_GARBLE, _FEWEST_LETTERS = 0.2, 0.1


def _tidy_whitespace(text: str) -> str:
    return "\n".join(filter(None, map(str.strip, _ODD_SPACES.sub(" ", text).splitlines())))


def _drop_placeholders(text: str) -> str:
    return _PLACEHOLDER.sub("", text) if _PLACEHOLDER_SIGN.search(text) else text


def _is_garbled(text: str) -> bool:
    return sum(map(len, _GARBLE.findall(text))) > _MOST_GARBLE * len(text)


def _has_no_prose(text: str) -> bool:
    """Counted in characters: Chinese has no spaces to count words by."""
    needed = _FEWEST_LETTERS * len(text)
    for run in _LETTERS.finditer(text):
        if (needed := needed - len(run[0])) <= 0:
            return _ENCODED.fullmatch(text) is not None
    return True


_RULES: tuple[tuple[str, Callable[[str], str]], ...] = (
    # First, while the control characters that it may need are still there.
    ("mojibake", mend_mojibake),
    ("markup", strip_markup),
    ("entities", unescape_entities),
    # Markup is often stored escaped, and shows only now.
    ("markup", strip_markup),
    ("controls", lambda text: _INVISIBLE.sub("", text)),
    ("placeholders", _drop_placeholders),
    ("whitespace", _tidy_whitespace),
)
_FILTERS: tuple[tuple[str, Callable[[str], object]], ...] = (
    ("garbled", _is_garbled),
    ("no_prose", _has_no_prose),
    ("repetitive", _ONE_THING_REPEATED.fullmatch),
)


class Cleaner:
    def __init__(self, settings: CorpusSettings) -> None:
        self._settings = settings
        self._rules = [rule for name, rule in _RULES if settings.applies(name)]
        self._filters = [(name, rejects) for name, rejects in _FILTERS if settings.applies(name)]
        if settings.simplify:
            self._rules.append(to_simplified)

    def __call__(self, text: str) -> tuple[str, str | None]:
        """The clean text, and the reason to drop it if there is one."""
        for rule in self._rules:
            text = rule(text)
        reason = next((name for name, rejects in self._filters if text and rejects(text)), None)
        if LOST in text and self._settings.applies("mojibake"):
            # A space keeps 10～20mg, with its ～ lost, from reading 1020mg.
            text = _LOST_INSIDE.sub(" ", text).replace(LOST, "")
            text = _tidy_whitespace(text) if self._settings.applies("whitespace") else text
        if not reason and not text.strip():
            reason = "empty"
        return text, reason or ("too_short" if len(text) < self._settings.min_chars else None)
