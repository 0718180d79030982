"""Decode the Symbol font, in which Word, RTF and PDF files write signs such as μ and ≥."""

import re

# The font's codes for the signs that notes use.
_SIGNS = dict(zip(b"abgm~\xa3\xad\xae\xaf\xb0\xb1\xb3\xb4\xb7", "αβγμ~≤↑→↓°±≥×•", strict=True))
_SAME_AS_ASCII = b"0123456789!%()+,-./:;<=>?[]\r\n"
# Windows gives the font's code 0xB3 the private-use character U+F0B3.
_PRIVATE_SYMBOL = re.compile("[\uf020-\uf0ff]")


def from_symbol_font(code: int) -> str:
    """Return the character that has this code in the Symbol font, or a space if it is not a known one."""
    code &= 0xFF
    return chr(code) if code in _SAME_AS_ASCII else _SIGNS.get(code, " ")


def replace_private_symbols(text: str) -> str:
    """Replace the private-use characters that stand for the Symbol font's signs."""
    return _PRIVATE_SYMBOL.sub(lambda symbol: from_symbol_font(ord(symbol[0])), text)
