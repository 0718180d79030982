"""Repair mojibake: text that was once decoded with the wrong encoding. What cannot be recovered becomes U+FFFD."""

import re

from corpus.readers.encoding import common_share

REPLACEMENT_CHARACTER = "\ufffd"

# What the bytes 0x80 to 0xFF become when they are read as Latin-1 or Windows-1252.
_HIGH_BYTES = "\x80-\xffŒœŠšŸŽžƒˆ˜–—‘’‚“”„†‡•…‰‹›€™"
_LATIN1_RUN = re.compile(f"[\xa1-\xfe][{_HIGH_BYTES}]+")
# A run of only these symbols, as in ××××年, is real text, although its bytes happen to be valid GBK.
_ORDINARY_SYMBOLS = frozenset("×·°±÷§¨…—–“”‘’•")
# What ，。 and 的 in UTF-8 look like when they are read as GBK. Real notes do not use these characters.
_READ_AS_GBK = re.compile("[锛紝銆鐨殑]")
# 锟斤拷 is U+FFFD read as GBK, and 烫烫烫 and 屯屯屯 are uninitialised memory. The original text is gone.
_UNRECOVERABLE = re.compile("锟斤拷|(?:烫烫烫|屯屯屯)[烫屯]*")
# A quick test that lets most notes skip all of the above.
_ANY_MOJIBAKE = re.compile("[\xa1-\xfe锛紝銆鐨殑锟烫屯]")


def fix_mojibake(text: str) -> str:
    """Restore UTF-8 or GBK that was read as Latin-1, and UTF-8 that was read as GBK."""
    if not _ANY_MOJIBAKE.search(text):
        return text
    text = _LATIN1_RUN.sub(lambda run: _fix_read_as_latin1(run[0]), text)
    if _READ_AS_GBK.search(text):
        text = "\n".join(map(_fix_read_as_gbk, text.split("\n")))
    return _UNRECOVERABLE.sub(lambda run: REPLACEMENT_CHARACTER * len(run[0]), text)


def _fix_read_as_latin1(run: str) -> str:
    """Restore UTF-8 or GBK that was read as Latin-1 or Windows-1252, if the result is mostly common characters."""
    if _ORDINARY_SYMBOLS.issuperset(run):
        return run
    # Imported here, because most corpora never need it. It also registers the codec `sloppy-windows-1252`.
    import ftfy

    original_bytes = run.encode("latin-1") if _is_latin1(run) else run.encode("sloppy-windows-1252", "ignore")

    as_utf8 = original_bytes.decode("utf-8", "replace")
    if REPLACEMENT_CHARACTER not in as_utf8:
        is_plausible = common_share(as_utf8) > 0.7 or _is_latin1(as_utf8)
        return ftfy.fix_encoding(as_utf8) if is_plausible else run

    as_gbk = original_bytes.decode("gb18030", "replace")
    # Two or three accents or symbols side by side are ordinary text: 38°±, ção.
    if len(original_bytes) >= 4 and common_share(as_gbk) > 0.9:
        return as_gbk
    return ftfy.fix_encoding(run)


def _is_latin1(text: str) -> bool:
    return max(text) <= "\xff"


def _fix_read_as_gbk(line: str) -> str:
    """Restore UTF-8 that was read as GBK, if the result has more common characters than the line has."""
    if not _READ_AS_GBK.search(line):
        return line
    # Windows reads the byte 0x80 as the euro sign.
    parts = line.replace(REPLACEMENT_CHARACTER, "?").split("€")
    original_bytes = b"\x80".join(part.encode("gb18030") for part in parts)
    fixed = original_bytes.decode("utf-8", "replace")
    # A question mark after a broken character stands for that character's lost byte.
    fixed = fixed.replace(f"{REPLACEMENT_CHARACTER}?", REPLACEMENT_CHARACTER)
    is_better = common_share(fixed) > max(common_share(line), 0.6)
    return fixed if is_better else line
