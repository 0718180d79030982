"""Generate labelled training notes in many styles: made-up PHI among made-up or supplied clinical text."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple

from corpus.document import Document, Span
from corpus.folding import to_traditional
from corpus.surrogates import Surrogates
from corpus.surrogates.grammar import shift_spans

_WORDING_FILES = {
    "zh_CN": ("slots", "zh_lookalikes", "zh"),
    "zh_TW": ("slots", "zh_lookalikes", "zh", "zh_TW"),
    "en_US": ("slots", "en"),
}
# The generator loads these on top. They are kept apart so that the canaries and surrogates of a seed do not change.
_MORE_FILES = {
    "zh_CN": ("zh_values", "zh_terms"),
    "zh_TW": ("zh_terms",),
    "en_US": ("en_values", "en_terms"),
}


class _Style(NamedTuple):
    """A way of writing notes."""

    locale: str
    # A file of templates that replace the locale's own.
    templates: str | None
    # How often it is drawn, compared with the other styles of its language.
    weight: int
    # The share of its notes that have no PHI.
    no_phi_share: float = 0.08


_STYLES = {
    "zh": (_Style("zh_CN", None, 5), _Style("zh_TW", None, 5), _Style("zh_CN", "zh_untidy", 6, no_phi_share=0.22)),
    "en": (_Style("en_US", None, 1), _Style("en_US", "en_notes", 6)),
}

_SIGNATURE_SHARE = 0.35  # Of the notes with PHI.
_CLINICAL_SHARE = 0.38  # Of the sentences in a note with PHI. A clinical sentence has no PHI.
_CARRIER_SHARE = 0.6  # Of the clinical sentences: those taken from the supplied text, if there is any.
_NUM_HEADER_FIELDS = (0, 0, 0, 1, 1, 2, 4)


def generate_notes(language: str, characters: int, seed: str, carrier: Sequence[str] = ()) -> Iterator[Document]:
    """Yield labelled notes in `zh` or `en` until their total length reaches `characters`.

    `carrier` holds real sentences without PHI, which are mixed in among the made-up ones.
    """
    rng = Random(seed)
    styles = _STYLES[language]
    writers = [_NoteWriter(style, f"{seed} {index}", carrier) for index, style in enumerate(styles)]
    num_notes = total_length = 0
    while total_length < characters:
        (writer,) = rng.choices(writers, [style.weight for style in styles])
        text, spans = writer.write_note()
        num_notes += 1
        total_length += len(text)
        yield Document(f"generated-{num_notes}", text, spans=tuple(spans))


def wording_files(locale: str) -> tuple[Path, ...]:
    """Return the YAML files of sentence templates for a locale. Later files override earlier ones."""
    return tuple(map(_wording_file, _WORDING_FILES[locale]))


def _style_files(style: _Style) -> tuple[Path, ...]:
    more_names = filter(None, (*_MORE_FILES[style.locale], style.templates))
    return (*wording_files(style.locale), *map(_wording_file, more_names))


def _wording_file(name: str) -> Path:
    return Path(__file__).parent / "wording" / f"{name}.yaml"


class _NoteWriter:
    """Writes notes in one style. A note is a header of fields, a few sentences, and sometimes a signature."""

    def __init__(self, style: _Style, seed: str, carrier: Sequence[str]) -> None:
        surrogates = Surrogates(style.locale, seed.encode(), _style_files(style))
        self._locale = style.locale
        self._no_phi_share = style.no_phi_share
        self._grammar = surrogates.grammar
        self._rng = surrogates.random
        self._carrier = carrier

    def write_note(self) -> tuple[str, list[Span]]:
        field_separator = self._draw_note_constants()
        text, spans = "", []
        for template, ending in self._plan_note(field_separator):
            part, part_spans = self._fill(template)
            spans += shift_spans(part_spans, len(text))
            # A header's last value must not run straight into the first sentence more often than in real notes.
            if not ending and part[-1:].isalnum() and self._rng.random() < 0.9:
                ending = " "
            text += part + ending

        text = text.rstrip()
        if self._locale == "zh_TW":
            text = to_traditional(text)
        return text, spans

    def _draw_note_constants(self) -> str:
        """Draw the patient's name and the punctuation, which stay the same in a note. Return the field separator."""
        grammar = self._grammar
        surname = grammar.text("{any_surname}")
        given_name = grammar.text("{given}")
        full_name = f"{given_name} {surname}" if self._locale == "en_US" else surname + given_name
        colon = self._draw_punctuation("{colons}")
        field_separator = self._draw_punctuation("{separators}")

        grammar.set_constant("patient_name", grammar.text("{any_person}") if self._rng.random() < 0.5 else full_name)
        grammar.set_constant("patient_surname", surname)
        grammar.set_constant("patient_given", given_name if len(given_name) > 1 else full_name)
        grammar.set_constant("c", colon)
        grammar.set_constant("s", field_separator)
        return field_separator

    def _draw_punctuation(self, template: str) -> str:
        # Spaces separate a list's entries, so these lists write _ for a space and ~ for nothing.
        return self._grammar.text(template).replace("_", " ").replace("~", "")

    def _plan_note(self, field_separator: str) -> list[tuple[str, str]]:
        """Return the template of each part of a note, and the text that follows that part."""
        rng = self._rng
        has_phi = rng.random() > self._no_phi_share
        num_fields = rng.choice(_NUM_HEADER_FIELDS)
        parts = [("{field}", field_separator)] * num_fields if has_phi else []

        space = " " if self._locale == "en_US" else ""
        sentence_endings = [space] * 5 + ["\n"]
        for _ in range(rng.randint(1, 5)):
            is_clinical = not has_phi or rng.random() < _CLINICAL_SHARE
            template = "{clinical}" if is_clinical else "{sentence}"
            parts.append((template, rng.choice(sentence_endings)))

        if has_phi and rng.random() < _SIGNATURE_SHARE:
            parts.append(("{signature}", ""))
        return parts

    def _fill(self, template: str) -> tuple[str, list[Span]]:
        if template == "{clinical}" and self._carrier and self._rng.random() < _CARRIER_SHARE:
            return self._rng.choice(self._carrier), []
        return self._grammar.fill(template)
