"""The one generator of made-up PHI values."""

import datetime as dt
import re
import string
import unicodedata
from bisect import bisect_right

from faker import Faker

from corpus.characters import HAN

_HOSPITAL_KINDS = {
    "zh_CN": ("人民医院", "第二人民医院", "中心医院", "中医院", "妇幼保健院", "第三医院", "中西医结合医院"),
    "zh_TW": ("綜合醫院", "紀念醫院", "市立醫院", "聯合醫院", "仁濟醫院"),
    "en_US": (" General Hospital", " Medical Center", " Memorial Hospital", " Clinic", " Community Hospital"),
}
_HAN = re.compile(f"[{HAN}]")
_NUMBER = re.compile(r"\d+")
# A number is drawn again between the bounds around it, so that a month stays a month and a minute a minute.
_BOUNDS = (0, 1, 13, 24, 29, 32, 60, 100, 120)


def locale_of(text: str) -> str:
    han = "".join(_HAN.findall(text))
    if not han:
        return "en_US"
    simplified, traditional = (len(han.encode(name, "ignore")) for name in ("gb2312", "big5"))
    return "zh_TW" if traditional > simplified else "zh_CN"


class Surrogates:
    """Values follow from the seed. Surnames come by their frequency in the locale."""

    def __init__(self, locale: str, seed: int) -> None:
        self._locale = locale
        self._faker = Faker(locale)
        self._faker.seed_instance(seed)
        self.random = self._faker.random

    def like(self, kind: str, mention: str) -> str | None:
        """Another value of one of Liu et al.'s eight kinds, in the manner of `mention`. None if there is none."""
        if kind in ("DATE", "AGE"):
            return _NUMBER.sub(self._nearby, mention) if _NUMBER.search(mention) else None
        if kind in ("ID", "CONTACT") or mention.isdigit():
            return self.same_shape(mention)
        if kind == "PERSON":
            is_surname = len(mention) == 1 or (self._locale == "en_US" and " " not in mention)
            return self._faker.last_name() if is_surname else self.person()
        if kind == "LOCATION":
            return self.address() if _NUMBER.search(mention) else self.region()
        return {"HOSPITAL": self.hospital, "PROFESSION": self.profession}.get(kind, lambda: None)()

    def same_shape(self, mention: str) -> str:
        """Other digits and Latin letters, each of the same width and case."""
        characters = []
        for character in mention:
            plain = unicodedata.normalize("NFKC", character)
            alphabets = (string.digits, string.ascii_uppercase, string.ascii_lowercase)
            alphabet = next((each for each in alphabets if plain in each), None)
            is_wide = 0xFF01 <= ord(character) <= 0xFF5E
            if alphabet and (is_wide or character.isascii()):
                character = chr(ord(self.random.choice(alphabet)) + ord(character) - ord(plain))
            characters.append(character)
        return "".join(characters)

    def _nearby(self, match: re.Match[str]) -> str:
        value, width = int(match[0][:9]), len(match[0])
        if width == 4 and 1900 <= value < 2100:
            return str(value + self.random.randint(-10, 10))
        if width > 3 or value >= _BOUNDS[-1]:
            return self.same_shape(match[0])
        above = bisect_right(_BOUNDS, value)
        drawn = self.random.randrange(_BOUNDS[above - 1], _BOUNDS[above])
        return str(drawn).zfill(width if match[0].startswith("0") else 0)

    def person(self) -> str:
        return self._faker.name()

    def region(self) -> str:
        if self._locale != "zh_CN":
            return self._faker.city()
        return f"{self._faker.province()}{self._faker.city_name()}{self.random.choice('市县')}"

    def address(self) -> str:
        if self._locale == "en_US":
            return self._faker.street_address()
        number = f"{self.random.randint(1, 400)}{'號' if self._locale == 'zh_TW' else '号'}"
        return f"{self.region()}{self._faker.street_name()}{number}"

    def hospital(self) -> str:
        place = self._faker.city() if self._locale == "en_US" else self._faker.city_name()
        place += self.random.choice(("市", "县", "")) if self._locale == "zh_CN" else ""
        return place + self.random.choice(_HOSPITAL_KINDS[self._locale])

    def profession(self) -> str:
        if self._locale == "en_US":
            return self._faker.job().partition(",")[0].lower()
        while not re.fullmatch("[\u4e00-\u9fff]{1,4}[师員员工家人師]", job := re.split("[/／]", self._faker.job())[0]):
            pass
        return job

    def code(self, shape: str) -> str:
        """`shape` with a digit for each # and a capital for each ?."""
        return self._faker.bothify(shape, letters=string.ascii_uppercase)

    def moment(self) -> dt.datetime:
        return dt.datetime(2015, 1, 1) + dt.timedelta(minutes=self.random.randrange(9 * 365 * 24 * 60))
