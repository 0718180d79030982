"""Remove HTML tags and decode HTML entities inside a note's text."""

import html
import re
from html.entities import html5

_BLOCKS = "p|div|br|hr|tr|li|ul|ol|dl|dt|dd|table|h1|h2|h3|h4|h5|h6|blockquote|pre|section|article|title|caption|center"
_CELLS = "td|th"
_INLINE = (
    "a|b|i|u|s|em|strong|span|font|sub|sup|small|big|strike|ins|del|mark|code|label|img|input|html|head|body|meta|link"
    "|tbody|thead|tfoot|col|colgroup|nobr|o:p"
)
_ATTRIBUTE_VALUE = r"""(?:"[^"<]*"|'[^'<]*'|[^\s"'<>]+)"""
_ATTRIBUTE = rf"(?:[\w:-]+\s*=\s*{_ATTRIBUTE_VALUE}|nowrap|checked|disabled|readonly)"

# The tags that start a new line.
BLOCK_TAGS = frozenset(_BLOCKS.split("|"))
# Only known tags with well-formed attributes match, so that `P<0.05，HR>100` and `a<b and c>d` stay unchanged.
TAG = re.compile(
    rf"</?(?:(?P<block>{_BLOCKS})|(?P<cell>{_CELLS})|{_INLINE})(?:\s+{_ATTRIBUTE})*+\s*/?>", re.IGNORECASE | re.ASCII
)

# `TAG`, and what Office adds: tags with a prefix, "smart tags" around dates and units, and attributes such as x:str.
# `TAG` itself stays as it is, because trained de-identifiers read their notes through it.
_OFFICE_TAG = re.compile(
    rf"""
      </?(?: (?P<block>{_BLOCKS}) | (?P<cell>{_CELLS}) | {_INLINE} | xml|wbr|tt|basefont
           | (?:[owvmx]|wx|st\d|ns\d):[\w-]++ | chsdate|chmetcnv|personname )
      (?:\s++(?:{_ATTRIBUTE}|\w++:\w++))*+ \s*/?>
    | <!\[(?:if\b[^<>\]]*+|endif)\]>
    """,
    re.IGNORECASE | re.ASCII | re.VERBOSE,
)

# Markup that is removed together with its content.
_HIDDEN = re.compile(
    r"""
      <!-- (?:(?!<!--).)*? -->                                          # a comment
    | <(script|style|del|strike)\b[^<>]*> (?:(?!<\1).)*? </\1\s*>       # code, or text that was struck out
    | <(xml|w:WordDocument|o:DocumentProperties)> (?:(?!<\2>).)*? </\2>  # Word's settings, and the author's name
    | <!doctype[^<>]*> | <\?xml[^<>]*>
    """,
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
_SUPERSCRIPT_NUMBER = re.compile(
    r"""
    <sup\b[^<>]*> (?:\s|<[a-z][^<>]*>){0,9}     # other tags can open and close inside it
    (?P<number>[0-9+-]+)
    (?:\s|</[a-z]+>){0,9} </sup>
    """,
    re.IGNORECASE | re.VERBOSE,
)
_SUPERSCRIPTS = str.maketrans("0123456789+-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻")
# An entity can be escaped several times over, as in `&amp;amp;lt;`.
_ENTITY = re.compile(r"&(?:amp;)*(?P<name>#\d{1,7};|#[xX][0-9a-fA-F]{1,6};|[A-Za-z][A-Za-z0-9]{1,30};)")


def to_superscript(text: str) -> str:
    """Convert digits and signs to superscript characters, so that 10<sup>9</sup>/L does not become 109/L."""
    return text.translate(_SUPERSCRIPTS)


def strip_markup(text: str) -> str:
    """Remove known HTML tags. A block tag becomes a line break, and a table cell's tag becomes a space."""
    if "<" not in text:
        return text
    text = _HIDDEN.sub("", text)
    text = _SUPERSCRIPT_NUMBER.sub(lambda match: to_superscript(match["number"]), text)
    return _OFFICE_TAG.sub(_replace_tag, text)


def unescape_entities(text: str) -> str:
    """Turn entities such as `&nbsp;` and `&#x3002;` into characters."""
    if "&" not in text:
        return text
    return _ENTITY.sub(_replace_entity, text)


def _replace_tag(tag: re.Match[str]) -> str:
    if tag["block"]:
        return "\n"
    return " " if tag["cell"] else ""


def _replace_entity(entity: re.Match[str]) -> str:
    name = entity["name"]
    if name.startswith("#"):
        return html.unescape(f"&{name}")
    # Not `html.unescape`, which also decodes the beginning of an unknown name: `&notes;` would become `¬es;`.
    return html5.get(name, f"&{name}")
