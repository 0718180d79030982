"""The one generator of made-up PHI values."""

import datetime as dt
import re
import string

from faker import Faker

_HOSPITAL_KINDS = {
    "zh_CN": ("人民医院", "第二人民医院", "中心医院", "中医院", "妇幼保健院", "第三医院", "中西医结合医院"),
    "zh_TW": ("綜合醫院", "紀念醫院", "市立醫院", "聯合醫院", "仁濟醫院"),
}


class Surrogates:
    """Values follow from the seed. Surnames come by their frequency in the locale."""

    def __init__(self, locale: str, seed: int) -> None:
        self._locale = locale
        self._faker = Faker(locale)
        self._faker.seed_instance(seed)
        self.random = self._faker.random

    def person(self) -> str:
        return self._faker.name()

    def region(self) -> str:
        if self._locale == "zh_TW":
            return self._faker.city()
        return f"{self._faker.province()}{self._faker.city_name()}{self.random.choice('市县')}"

    def address(self) -> str:
        number = f"{self.random.randint(1, 400)}{'號' if self._locale == 'zh_TW' else '号'}"
        return f"{self.region()}{self._faker.street_name()}{number}"

    def hospital(self) -> str:
        place = self._faker.city_name() + ("" if self._locale == "zh_TW" else self.random.choice(("市", "县", "")))
        return place + self.random.choice(_HOSPITAL_KINDS[self._locale])

    def profession(self) -> str:
        while not re.fullmatch("[\u4e00-\u9fff]{1,4}[师員员工家人師]", job := re.split("[/／]", self._faker.job())[0]):
            pass
        return job

    def code(self, shape: str) -> str:
        """`shape` with a digit for each # and a capital for each ?."""
        return self._faker.bothify(shape, letters=string.ascii_uppercase)

    def moment(self) -> dt.datetime:
        return dt.datetime(2015, 1, 1) + dt.timedelta(minutes=self.random.randrange(9 * 365 * 24 * 60))
