"""Spell Chinese names in pinyin, as file names, imaging systems and English letters do."""

from anyascii import anyascii

from corpus.folding import HAS_HAN
from corpus.surrogates import value_lists

# These characters are read differently as a surname, or have two usual spellings.
_SURNAME_SPELLINGS = {
    "曾": "zeng", "单": "shan", "解": "xie", "仇": "qiu", "区": "ou", "查": "zha", "朴": "piao", "乐": "yue le",
    "翟": "zhai", "缪": "miao", "覃": "qin tan", "盖": "ge gai", "沈": "shen", "吕": "lv lyu lu", "尉迟": "yuchi",
}  # fmt: skip


def pinyin_spellings(folded_name: str) -> list[str]:
    """Return a name in lower-case pinyin, in both orders: "wang xiaofang" and "xiaofang wang".

    A given name gets only the commonest reading of each character.
    """
    if not 2 <= len(folded_name) <= 4 or not all(map(HAS_HAN.match, folded_name)):
        return []
    is_compound = len(folded_name) > 2 and folded_name[:2] in value_lists("zh_CN")["compound_surname"]
    surname_length = 2 if is_compound else 1
    surname, given_name = folded_name[:surname_length], anyascii(folded_name[surname_length:]).lower()
    spellings = []
    for spelling in _SURNAME_SPELLINGS.get(surname, anyascii(surname).lower()).split():
        spellings += [f"{spelling} {given_name}", f"{given_name} {spelling}"]
    return spellings
