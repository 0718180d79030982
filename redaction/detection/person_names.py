"""Judge whether a short value is a person's name, without any context."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from corpus.folding import HAS_HAN, fold
from corpus.surrogates import name_table, value_lists
from corpus.surrogates.given_names import given_characters
from redaction.detection.findings import CERTAIN, Finding

_WESTERN_NAME = re.compile(r"(?:[A-Z](?:[^\W\d]|['.-])*[,^]? ?){1,4}")
_HAN_WORD = re.compile(f"{HAS_HAN.pattern}+")
# All that a line or a quoted string holds, perhaps after the name of an XML tag.
_LONE_WORD = re.compile(
    rf"""(?m)(?:^[ \t]*(?:[A-Za-z][\w.-]{{0,40}}:)?|(?P<quote>["']))(?P<word>{HAS_HAN.pattern}{{2,3}})"""
    r"(?(quote)(?P=quote)|[ \t\r]*$)"
)
# What follows a patient's name in the title of a file, as in 王芳的化验单 (Wang Fang's lab report).
DOCUMENT_WORD = re.compile(
    "的?(?:[化检]验|检查|[入出住转]院|[门急复会]诊|病[历例程理案]|手术|报告|体检|随访|处方|医嘱|资料|影像|彩超)"
)
# What precedes it, as in 12床王芳 (bed 12).
BED_NUMBER = re.compile(r"\d[床号]")
_LATIN_WORD_PAIR = re.compile(r"(?i)(?<![a-z])(?=([a-z]{3,})(?:, ?|[ _.^-])([a-z]{3,})(?![a-z]))")
# So common, and so seldom the start of another word, that a dictionary word with one of these is still a name.
_PLAIN_SURNAMES = "王李张刘陈杨赵吴孙徐朱郭郑谢韩冯邓曹彭潘蒋蔡魏吕姚卢崔谭廖贾"
# These surnames start many clinical terms too, such as 左中叶 (left middle lobe).
_WORDY_SURNAMES = "左白高全常安方平明时黄金石水和成正周万单应强易温连向包管支盖中上下大小来有本同经通阴阳红双祝"
_HERBS_NAMED_LIKE_PEOPLE = ("徐长卿", "刘寄奴")
# The names of Uyghurs, Tibetans, Mongols and foreigners are written by sound, with characters such as these.
_WRITTEN_BY_SOUND = re.compile(
    "[阿艾依伊古丽娜孜尔买提麦热合曼吾努克力布都拉木姆沙萨帕塔哈吐逊江汗亚斯司马米玛卓扎西次仁旺央吉桑顿珠巴多"
    "杰洛丹增措达瓦尼德格勒图特乌云其娅苏日那朝鲁门高娃托夫莎妮莉卡罗安约翰库迪比赛外甫迈再奴儿玉素普加甘白曲宗琼]{2,8}"
)
# Beyond those that surrogates are drawn from.
_RARE_SURNAMES = (
    "郗邴蒯禤酆逄郇郄郦訾隗钮钦闫闾鄂蓟蔚藏蒿莘荀苍苌羿糜籍竺笪皋璩牧濮沃汲殳桓暨忻弓庾巢宓宦夔堵咸仰嬴宰寿幺庹慎拓"
    "旷昌杲毋汝泮溥濯玄琚瓮甯眭矫禄稽綦缑茆訚贝贡贲蹇鄞雒靖韶"
)


def could_be_name(value: str) -> bool:
    """Return whether `value` has the shape of a name. For Chinese, that is a surname at the start of no usual word."""
    name = fold(value).strip()
    if not HAS_HAN.search(name):
        return _WESTERN_NAME.fullmatch(name) is not None and sum(map(str.isalpha, name)) > 2
    name = name.replace(" ", "")
    if "·" in name:
        return len(name) <= 20
    has_shape = 2 <= len(name) <= 4 and name.isalpha() and starts_with_surname(name)
    return has_shape and (name[0] in _PLAIN_SURNAMES or not is_word(name))


def is_likely_name(value: str) -> bool:
    """Return whether `value` could be a name, and also has a usual given name or surname."""
    if not could_be_name(value):
        return False
    if HAS_HAN.search(value):
        name = fold(value).strip()
        return name[0] in _PLAIN_SURNAMES or not given_characters().isdisjoint(name[1:])
    given_names, surnames = _english_names()
    return any(word.title() in given_names or word.title() in surnames for word in re.findall(r"\w+", value))


def is_transliterated(folded: str) -> bool:
    """Return whether Chinese text is written by sound, as 阿依古丽 is. Drugs are too, so a name also needs a label."""
    return _WRITTEN_BY_SOUND.fullmatch(folded) is not None


def is_never_a_name(folded: str) -> bool:
    """Return whether Chinese text is a word that nobody is called. People are called 高峰 (peak), but not 高血压."""
    if not is_word(folded):
        return False
    return not starts_with_surname(folded) or (len(folded) > 2 and given_characters().isdisjoint(folded[1:]))


def starts_with_surname(folded: str) -> bool:
    return folded[:1] in _surnames() or folded[:2] in _surnames()


@lru_cache(maxsize=4096)
def is_word(folded: str) -> bool:
    """Return whether the dictionary has this Chinese text, or two words of two characters that make it up."""
    import rjieba

    return folded[:2] not in _surnames() and all(len(word) > 1 for word in rjieba.cut(folded, hmm=False))


def find_bare_names(folded: str) -> Iterator[Finding]:
    """Find the names that stand without context in a short value, such as a cell or a file name."""
    for word in _HAN_WORD.finditer(BED_NUMBER.sub("  ", folded)):
        name = DOCUMENT_WORD.split(word[0], maxsplit=1)[0]
        if len(name) <= 3 and is_clearly_a_name(name):
            yield Finding(word.start(), word.start() + len(name), "PERSON", CERTAIN)
    for pair in _LATIN_WORD_PAIR.finditer(folded):
        first, second = pair[1].title(), pair[2].title()
        given_names, surnames = _english_names()
        if (first in given_names and second in surnames) or (first in surnames and second in given_names):
            yield Finding(pair.start(1), pair.end(2), "PERSON", CERTAIN)


def find_lone_names(folded: str) -> Iterator[Finding]:
    """Find the Chinese names that stand alone in a longer text, as in a list or in a script."""
    for match in _LONE_WORD.finditer(folded):
        if is_clearly_a_name(match["word"]):
            yield Finding(*match.span("word"), "PERSON", CERTAIN)


def is_clearly_a_name(name: str) -> bool:
    """Return whether Chinese text is so usual as a name that it needs no label."""
    if not could_be_name(name) or name in _HERBS_NAMED_LIKE_PEOPLE:
        return False
    import rjieba

    is_usual = [character in given_characters() for character in name[1:]]
    has_clear_surname = name[0] in _PLAIN_SURNAMES or (len(name) == 3 and name[0] not in _WORDY_SURNAMES)
    return (all(is_usual) and has_clear_surname) or (any(is_usual) and rjieba.tag(name) == [(name, "nr")])


@cache
def _surnames() -> frozenset[str]:
    lists = value_lists("zh_CN")
    common, _ = name_table("zh_CN", "last_names")
    return frozenset([*common, *lists["rare_surname"], *lists["compound_surname"], *_RARE_SURNAMES])


@cache
def _english_names() -> tuple[frozenset[str], frozenset[str]]:
    lists = value_lists("en_US")
    given_names, _ = name_table("en_US", "first_names")
    surnames, _ = name_table("en_US", "last_names")
    return frozenset([*given_names, *lists["world_given"]]), frozenset([*surnames, *lists["world_surname"]])
