"""HTML tags and entities inside a note's text."""

import html
import re
from html.entities import html5

_BLOCKS = "p|div|br|hr|tr|li|ul|ol|dl|dt|dd|table|h1|h2|h3|h4|h5|h6|blockquote|pre|section|article|title|caption|center"
BLOCK_TAGS = frozenset(_BLOCKS.split("|"))
_CELLS = "td|th"
_INLINE = (
    "a|b|i|u|s|em|strong|span|font|sub|sup|small|big|strike|ins|del|mark|code|label|img|input|html|head|body|meta|link"
    "|tbody|thead|tfoot|col|colgroup|nobr|o:p"
)
# Only known tags with well-formed attributes count, so that P<0.05，HR>100 and a<b and c>d are left alone.
_ATTRIBUTES = r"""(?:\s+(?:[\w:-]+\s*=\s*(?:"[^"<]*"|'[^'<]*'|[^\s"'<>]+)|nowrap|checked|disabled|readonly))*+\s*/?"""
TAG = re.compile(rf"</?(?:({_BLOCKS})|({_CELLS})|{_INLINE}){_ATTRIBUTES}>", re.IGNORECASE | re.ASCII)
_HIDDEN = re.compile(
    r"<!--(?:(?!<!--).)*?-->|<(script|style|del|strike)\b[^<>]*>(?:(?!<\1).)*?</\1\s*>|<!doctype[^<>]*>|<\?xml[^<>]*>",
    re.IGNORECASE | re.DOTALL,
)
_RAISED = re.compile(r"<sup\b[^<>]*>(?:\s|<[a-z][^<>]*>){0,9}([0-9+-]+)(?:\s|</[a-z]+>){0,9}</sup>", re.IGNORECASE)
_SUPERSCRIPTS = str.maketrans("0123456789+-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻")
_ENTITY = re.compile(r"&(?:amp;)*(#\d{1,7};|#[xX][0-9a-fA-F]{1,6};|[A-Za-z][A-Za-z0-9]{1,30};)")


def raised(text: str) -> str:
    """Without this, 10<sup>9</sup>/L would read 109/L."""
    return text.translate(_SUPERSCRIPTS)


def strip_markup(text: str) -> str:
    if "<" not in text:
        return text
    text = _RAISED.sub(lambda match: raised(match[1]), _HIDDEN.sub("", text))
    return TAG.sub(lambda tag: "\n" if tag[1] else " " if tag[2] else "", text)


def unescape_entities(text: str) -> str:
    return _ENTITY.sub(_unescape, text) if "&" in text else text


def _unescape(entity: re.Match[str]) -> str:
    name = entity[1]
    return html.unescape(f"&{name}") if name.startswith("#") else html5.get(name, f"&{name}")
