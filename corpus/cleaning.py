"""Remove what the export added, and nothing that the clinician wrote.

There is no NFKC and no change of case, width or digits: NFKC turns 10⁹/L into 109/L and ①2片 into 12片.
"""

import html
import re
from html.entities import html5

_BLOCKS = "p|div|br|hr|tr|li|ul|ol|dl|dt|dd|table|h[1-6]|blockquote|pre|section|article|title|caption|center"
_CELLS = "td|th"
_INLINE = (
    "a|b|i|u|s|em|strong|span|font|sub|sup|small|big|strike|ins|del|mark|code|label|img|input|html|head|body|meta|link"
    "|tbody|thead|tfoot|col|colgroup|nobr|o:p"
)
# Only known tags with well-formed attributes count, so that P<0.05，HR>100 and a<b and c>d are left alone.
_ATTRIBUTES = r"""(?:\s+(?:[\w:-]+\s*=\s*(?:"[^"<]*"|'[^'<]*'|[^\s"'<>]+)|nowrap|checked|disabled|readonly))*+\s*/?"""
_TAG = re.compile(rf"</?(?:({_BLOCKS})|({_CELLS})|{_INLINE}){_ATTRIBUTES}>", re.IGNORECASE | re.ASCII)
_HIDDEN = re.compile(
    r"<!--(?:(?!<!--).)*?-->|<(script|style)\b[^<>]*>(?:(?!<\1).)*?</\1\s*>|<!doctype[^<>]*>|<\?xml[^<>]*>",
    re.IGNORECASE | re.DOTALL,
)
_RAISED = re.compile(r"<sup>\s*([0-9+-]+)\s*</sup>", re.IGNORECASE)
_SUPERSCRIPTS = str.maketrans("0123456789+-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻")
_ENTITY = re.compile(r"&(?:amp;)*(#\d{1,7};|#[xX][0-9a-fA-F]{1,6};|[A-Za-z][A-Za-z0-9]{1,30};)")
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]")
_SPACES = re.compile("[\t\xa0\u2000-\u200a\u202f\u205f\u3000]")
_RUN_OF_SPACES = re.compile("  +")


def clean(text: str) -> str:
    text = _INVISIBLE.sub("", _strip_markup(text))
    if "&" in text:
        # Markup is often stored escaped, so it shows only now.
        text = _INVISIBLE.sub("", _strip_markup(_ENTITY.sub(_unescape, text)))
    lines = _RUN_OF_SPACES.sub(" ", _SPACES.sub(" ", text)).splitlines()
    return "\n".join(filter(None, map(str.strip, lines)))


def _strip_markup(text: str) -> str:
    if "<" not in text:
        return text
    text = _RAISED.sub(lambda match: match[1].translate(_SUPERSCRIPTS), _HIDDEN.sub("", text))
    return _TAG.sub(lambda tag: "\n" if tag[1] else " " if tag[2] else "", text)


def _unescape(entity: re.Match[str]) -> str:
    name = entity[1]
    return html.unescape(f"&{name}") if name.startswith("#") else html5.get(name, f"&{name}")
