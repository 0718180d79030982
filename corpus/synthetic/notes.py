"""`Hospital`: fill a made-up hospital's templates with made-up patients, and label every PHI value."""

import datetime as dt
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from corpus.document import Document, Span
from corpus.surrogates import Surrogates

_SLOT = re.compile(r"\{(\w+)\}")
_NUMBER_RANGE = re.compile(r"\{(?P<low>[\d.]+)-(?P<high>[\d.]+)\}")
# Year 1 of the Republic of China calendar, which Taiwan uses, is 1912.
_ROC_YEAR_OFFSET = 1911


class _PhiSlot(NamedTuple):
    """A template slot that holds PHI: its span type, and the function that gives its value."""

    type: str
    get_value: Callable[[], str]


class Hospital:
    """One of the hospitals in `hospitals.yaml`. The same name and seed give the same notes."""

    def __init__(self, name: str, seed: int) -> None:
        self._name = name
        self._style = _load_yaml("hospitals.yaml")[name]
        self._phrases = _load_yaml("phrases.yaml")[self._style["locale"]]
        self._surrogates = Surrogates(self._style["locale"], seed)
        self._rng = self._surrogates.random
        self._num_patients = 0

    def notes(self, patients: int) -> Iterator[Document]:
        """Yield the notes of that many new patients: one note for each section of a patient's record."""
        for _ in range(patients):
            self._num_patients += 1
            patient_id = f"{self._name}-{self._num_patients}"
            phi_slots = self._draw_patient()
            fixed_phrases = {slot: self._rng.choice(self._phrases[slot]) for slot in ("sex", "diagnosis")}
            for number, (section, templates) in enumerate(self._style["sections"].items(), 1):
                text, spans = self._fill(self._rng.choice(templates), phi_slots, fixed_phrases)
                metadata = {"patient_id": patient_id, "section": section}
                yield Document(f"{patient_id}-{number}", text, metadata=metadata, spans=spans, record=dict(metadata))

    def _draw_patient(self) -> dict[str, _PhiSlot]:
        """Draw a patient, and return the PHI slots. The patient's own values are the same in all their notes."""
        surrogates, rng, style = self._surrogates, self._rng, self._style
        name = surrogates.make("person")
        relative = surrogates.make("person")
        job = surrogates.make("profession")
        address = surrogates.make("address")
        age_unit = "歲" if style["locale"] == "zh_TW" else "岁"
        age = f"{rng.randint(18, 94)}{age_unit}"
        record_number = surrogates.fill_pattern(rng.choice(style["numbers"]))
        admitted_at = surrogates.draw_datetime()

        def draw_date(formats: list[str], first_day: int, last_day: int) -> str:
            """Return a date or time in a range of days, counted from the admission."""
            time = admitted_at + dt.timedelta(days=rng.uniform(first_day, last_day))
            return rng.choice(formats).format(t=time, roc=time.year - _ROC_YEAR_OFFSET)

        return {
            "patient": _PhiSlot("PERSON", lambda: name),
            "relative": _PhiSlot("PERSON", lambda: relative),
            "doctor": _PhiSlot("PERSON", lambda: surrogates.make("person")),
            "age": _PhiSlot("AGE", lambda: age),
            "job": _PhiSlot("PROFESSION", lambda: job),
            "address": _PhiSlot("LOCATION", lambda: address),
            "region": _PhiSlot("LOCATION", lambda: surrogates.make("region")),
            "hospital": _PhiSlot("HOSPITAL", lambda: surrogates.make("hospital")),
            "number": _PhiSlot("ID", lambda: record_number),
            "test_number": _PhiSlot("ID", lambda: surrogates.fill_pattern("??######")),
            "phone": _PhiSlot("CONTACT", lambda: surrogates.fill_pattern(rng.choice(style["phones"]))),
            "earlier": _PhiSlot("DATE", lambda: draw_date(style["dates"], -30, -1)),
            "date": _PhiSlot("DATE", lambda: draw_date(style["dates"], 0, 10)),
            "time": _PhiSlot("DATE", lambda: draw_date(style["times"], 0, 10)),
        }

    def _fill(
        self, template: str, phi_slots: dict[str, _PhiSlot], fixed_phrases: dict[str, str]
    ) -> tuple[str, tuple[Span, ...]]:
        text, spans = "", []
        for index, part in enumerate(_SLOT.split(template)):
            is_slot = index % 2 == 1
            if not is_slot:
                text += part
            elif part in phi_slots:
                slot = phi_slots[part]
                value = slot.get_value()
                spans.append(Span(len(text), len(text) + len(value), slot.type))
                text += value
            else:
                phrase = fixed_phrases.get(part) or self._rng.choice(self._phrases[part])
                text += _NUMBER_RANGE.sub(self._draw_number, phrase)
        return text, tuple(spans)

    def _draw_number(self, bounds: re.Match[str]) -> str:
        value = self._rng.uniform(float(bounds["low"]), float(bounds["high"]))
        return f"{value:.1f}" if "." in bounds["low"] else f"{value:.0f}"


def _load_yaml(name: str) -> dict[str, Any]:
    return yaml.safe_load((Path(__file__).parent / name).read_text(encoding="utf-8"))
