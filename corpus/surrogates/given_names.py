"""What a given name says about a person's sex, so that a surrogate can say the same."""

from functools import cache
from importlib import import_module

from corpus.surrogates import value_lists

_FEMALE_CHARACTERS = (
    "芳娜敏静丽艳娟秀霞桂英玉萍红玲芬兰慧巧美淑惠珠翠雅芝娥彩菊凤洁梅琳素莲雪爱妹香月莺媛佳琼珍贞莉娣璐娅晶妍茜珊莎黛倩婷姣"
    "婉娴颖露瑶怡婵雁蓓仪荷丹蓉琴蕊薇菁梦岚婕馨悦欣滢柔芸菲萱彤诗桃花枝燕莹碧玫雯蕾姗妮婧娇芹荔嫦"
)
_MALE_CHARACTERS = (
    "伟强磊军勇杰涛超刚建国辉力健广志义兴良山波福龙胜祥才武飞彬富顺昌成康光达茂坚彪博诚震振壮豪邦功松庆民友河哲江浩亮政斌栋"
    "伦翔旭鹏泽士树德泰雄钧腾航弘轩昊铭俊柱根忠孝旺财峰锋兵凯毅斌彪虎东坤魁"
)
# An English name counts as one sex's if that sex bears it this many times as often as the other.
_CLEAR_ODDS = 3


def characters_like(given_name: str) -> str:
    """Return the characters that can make a Chinese given name for a person of the same sex."""
    num_female = sum(character in _FEMALE_CHARACTERS for character in given_name)
    num_male = sum(character in _MALE_CHARACTERS for character in given_name)
    if num_female == num_male:
        return _neutral_characters()
    return _FEMALE_CHARACTERS if num_female > num_male else _MALE_CHARACTERS


def english_name_list(given_name: str) -> str:
    """Return the name of Faker's list of given names for a person of the same sex."""
    provider = import_module("faker.providers.person.en_US").Provider
    female = provider.first_names_female.get(given_name, 0)
    male = provider.first_names_male.get(given_name, 0)
    if female > _CLEAR_ODDS * male:
        return "first_names_female"
    return "first_names_male" if male > _CLEAR_ODDS * female else "first_names"


@cache
def given_characters() -> frozenset[str]:
    """Return the characters that are usual in Chinese given names."""
    return frozenset(_FEMALE_CHARACTERS + _MALE_CHARACTERS + _neutral_characters())


@cache
def _neutral_characters() -> str:
    gendered = _FEMALE_CHARACTERS + _MALE_CHARACTERS
    return "".join(character for character in value_lists("zh_CN")["given_character"] if character not in gendered)
