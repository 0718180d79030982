"""Fill a hospital's templates with made-up patients, keeping the span of every PHI value."""

import datetime as dt
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from corpus.document import Document, Span
from corpus.surrogates import Surrogates

_SLOT = re.compile(r"\{(\w+)\}")
_RANGE = re.compile(r"\{([\d.]+)-([\d.]+)\}")
_ROC_EPOCH = 1911


def _load(name: str) -> dict[str, Any]:
    return yaml.safe_load((Path(__file__).parent / name).read_text(encoding="utf-8"))


class Hospital:
    def __init__(self, name: str, seed: int) -> None:
        self._name, self._style = name, _load("hospitals.yaml")[name]
        self._phrases = _load("phrases.yaml")[self._style["locale"]]
        self._values = Surrogates(self._style["locale"], seed)
        self._random = self._values.random
        self._patients = 0

    def notes(self, patients: int) -> Iterator[Document]:
        """One note for each section of each new patient's record."""
        for _ in range(patients):
            self._patients += 1
            patient_id = f"{self._name}-{self._patients}"
            phi = self._new_patient()
            constants = {name: self._random.choice(self._phrases[name]) for name in ("sex", "diagnosis")}
            for number, (section, templates) in enumerate(self._style["sections"].items(), 1):
                text, spans = self._fill(self._random.choice(templates), phi, constants)
                metadata = {"patient_id": patient_id, "section": section}
                yield Document(f"{patient_id}-{number}", text, metadata=metadata, spans=spans, record=dict(metadata))

    def _new_patient(self) -> dict[str, tuple[str, Callable[[], str]]]:
        """For each slot, its type and a source of values. What belongs to the patient stays the same."""
        values, random, style = self._values, self._random, self._style
        name, relative, job, address = map(values.make, ("person", "person", "profession", "address"))
        age = f"{random.randint(18, 94)}{'歲' if style['locale'] == 'zh_TW' else '岁'}"
        number, admitted = values.code(random.choice(style["numbers"])), values.moment()

        def date(spellings: str, earliest_day: int, latest_day: int) -> str:
            moment = admitted + dt.timedelta(days=random.uniform(earliest_day, latest_day))
            return random.choice(style[spellings]).format(t=moment, roc=moment.year - _ROC_EPOCH)

        return {
            "patient": ("PERSON", lambda: name),
            "relative": ("PERSON", lambda: relative),
            "doctor": ("PERSON", partial(values.make, "person")),
            "age": ("AGE", lambda: age),
            "job": ("PROFESSION", lambda: job),
            "address": ("LOCATION", lambda: address),
            "region": ("LOCATION", partial(values.make, "region")),
            "hospital": ("HOSPITAL", partial(values.make, "hospital")),
            "number": ("ID", lambda: number),
            "test_number": ("ID", lambda: values.code("??######")),
            "phone": ("CONTACT", lambda: values.code(random.choice(style["phones"]))),
            "earlier": ("DATE", lambda: date("dates", -30, -1)),
            "date": ("DATE", lambda: date("dates", 0, 10)),
            "time": ("DATE", lambda: date("times", 0, 10)),
        }

    def _fill(
        self, template: str, phi: dict[str, tuple[str, Callable[[], str]]], constants: dict[str, str]
    ) -> tuple[str, tuple[Span, ...]]:
        text, spans = "", []
        for index, part in enumerate(_SLOT.split(template)):
            if index % 2 == 0:
                text += part
            elif part in phi:
                kind, make = phi[part]
                value = make()
                spans.append(Span(len(text), len(text) + len(value), kind))
                text += value
            else:
                text += _RANGE.sub(self._number, constants.get(part) or self._random.choice(self._phrases[part]))
        return text, tuple(spans)

    def _number(self, bounds: re.Match[str]) -> str:
        return f"{self._random.uniform(float(bounds[1]), float(bounds[2])):.{int('.' in bounds[1])}f}"
