"""Text that was once decoded with the wrong encoding. What cannot be recovered becomes U+FFFD."""

import re

from corpus.readers.encoding import common_share

LOST = "\ufffd"

_HIGH = "\x80-\xffŒœŠšŸŽžƒˆ˜–—‘’‚“”„†‡•…‰‹›€™"
_WESTERN_RUN = re.compile(f"[\xa1-\xfe][{_HIGH}]+")
# What ，。 and 的 in UTF-8 look like in GBK. Real notes have no use for these characters.
_GBK_SIGNS = re.compile("[锛紝銆鐨殑]")
# Runs of these, as in ××××年, happen to be valid GBK.
_SIGNS = frozenset("×·°±÷§¨…—–“”‘’•")
_FILLERS = re.compile("锟斤拷|(?:烫烫烫|屯屯屯)[烫屯]*")
_ANY_SIGN = re.compile("[\xa1-\xfe锛紝銆鐨殑锟烫屯]")


def mend_mojibake(text: str) -> str:
    if not _ANY_SIGN.search(text):
        return text
    if _WESTERN_RUN.search(text):
        text = _WESTERN_RUN.sub(_mend_western_run, text)
    if _GBK_SIGNS.search(text):
        text = "\n".join(map(_mend_read_as_gbk, text.split("\n")))
    return _FILLERS.sub(lambda filler: LOST * len(filler[0]), text)


def _mend_western_run(run: re.Match[str]) -> str:
    """UTF-8 or GBK that was read as Latin-1 or Windows-1252."""
    if _SIGNS.issuperset(run[0]):
        return run[0]
    # Imported here: most corpora never need it. It also supplies the codec below.
    import ftfy

    raw = run[0].encode("sloppy-windows-1252", "ignore") if max(run[0]) > "\xff" else run[0].encode("latin-1")
    as_utf8 = raw.decode("utf-8", "replace")
    if LOST not in as_utf8:
        return ftfy.fix_encoding(as_utf8) if common_share(as_utf8) > 0.7 or max(as_utf8) <= "\xff" else run[0]
    as_gbk = raw.decode("gb18030", "replace")
    # Two or three accents or signs side by side are ordinary: 38°±, ção.
    return as_gbk if len(raw) >= 4 and common_share(as_gbk) > 0.9 else ftfy.fix_encoding(run[0])


def _mend_read_as_gbk(line: str) -> str:
    # Windows reads the byte 0x80 as the euro sign.
    raw = b"\x80".join(part.encode("gb18030") for part in line.replace(LOST, "?").split("€"))
    mended = re.sub(f"{LOST}\\?", LOST, raw.decode("utf-8", "replace"))
    return mended if _GBK_SIGNS.search(line) and common_share(mended) > max(common_share(line), 0.6) else line
