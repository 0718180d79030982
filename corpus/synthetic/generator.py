"""Labelled notes in no hospital's style, to train on: made-up PHI among made-up or supplied clinical text."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

from corpus.document import Document, Span
from corpus.folding import to_traditional
from corpus.surrogates import Surrogates

_WORDING = {
    "zh_CN": ("slots", "zh_lookalikes", "zh"),
    "zh_TW": ("slots", "zh_lookalikes", "zh", "zh_TW"),
    "en_US": ("slots", "en"),
}
_LOCALES = {"zh": ("zh_CN", "zh_CN", "zh_TW"), "en": ("en_US",)}
_CLINICAL_SHARE, _SUPPLIED_SHARE, _NOTES_WITHOUT_PHI = 0.38, 0.6, 0.06


def generate_notes(language: str, characters: int, seed: str, carrier: Sequence[str] = ()) -> Iterator[Document]:
    """About that much text. `carrier` holds sentences without PHI."""
    random, written, number = Random(seed), 0, 0
    writers = [_Writer(locale, f"{seed} {index}", carrier) for index, locale in enumerate(_LOCALES[language])]
    while written < characters:
        text, spans = random.choice(writers).note()
        written, number = written + len(text), number + 1
        yield Document(f"generated-{number}", text, spans=tuple(spans))


def wording_files(locale: str) -> tuple[Path, ...]:
    return tuple(Path(__file__).parent / "wording" / f"{name}.yaml" for name in _WORDING[locale])


class _Writer:
    def __init__(self, locale: str, seed: str, carrier: Sequence[str]) -> None:
        values = Surrogates(locale, seed.encode(), wording_files(locale))
        self._locale, self._grammar, self._random, self._carrier = locale, values.grammar, values.random, carrier
        self._space = " " if locale == "en_US" else ""

    def note(self) -> tuple[str, list[Span]]:
        random, grammar = self._random, self._grammar
        separator = self._begin_note()
        has_phi = random.random() > _NOTES_WITHOUT_PHI
        parts = [("{field}", separator)] * random.choice((0, 0, 0, 1, 1, 2, 4)) * has_phi
        for _ in range(random.randint(1, 5)):
            is_clinical = not has_phi or random.random() < _CLINICAL_SHARE
            parts.append(("{clinical}" if is_clinical else "{sentence}", random.choice((self._space,) * 5 + ("\n",))))
        parts += [("{signature}", "")] * (has_phi and random.random() < 0.35)
        text, spans = "", list[Span]()
        for template, ending in parts:
            is_supplied = template == "{clinical}" and self._carrier and random.random() < _SUPPLIED_SHARE
            part, own = (random.choice(self._carrier), []) if is_supplied else grammar.fill(template)
            spans += [Span(span.start + len(text), span.end + len(text), span.type) for span in own]
            # A header's last value must not run into the first sentence unmarked more often than real ones do.
            text += part + (ending or " " * (part[-1:].isalnum() and random.random() < 0.9))
        text = text.rstrip()
        return to_traditional(text) if self._locale == "zh_TW" else text, spans

    def _begin_note(self) -> str:
        """Draw what stays the same through a note. Returns what separates its fields."""
        grammar, is_english = self._grammar, self._locale == "en_US"
        surname, given = grammar.text("{any_surname}"), grammar.text("{given}")
        name = f"{given} {surname}" if is_english else surname + given
        # In these two lists, _ is a space and ~ is nothing.
        colon, separator = (
            grammar.text(each).replace("_", " ").replace("~", "") for each in ("{colons}", "{separators}")
        )
        constants = {
            "patient_name": grammar.text("{any_person}") if self._random.random() < 0.5 else name,
            "patient_surname": surname,
            "patient_given": given if len(given) > 1 else name,
            "c": colon,
            "s": separator,
        }
        grammar.makers |= {slot: value.__str__ for slot, value in constants.items()}
        return separator
