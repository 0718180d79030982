"""Style augmentation: rewrite a labelled note as another record system might have written it, about other people."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from random import Random

from corpus.annotations.labels import LabelMap
from corpus.document import Document
from corpus.folding import HAS_HAN, detect_locale, fold, to_full_width, to_traditional
from corpus.surrogates import Surrogates
from corpus.synthetic.segments import Segment, join_segments, split_segments

# A field's name at the end of the text before a mention, such as 姓名： or `Name: `.
_FIELD_NAME = re.compile(r"(?:(?<=[\s，。；,;])|^)[^\W\d]{2,6}[:：] ?$")
_FIELD_SEPARATOR = re.compile(r"\u3000|  +")
_TIME_OF_DAY = re.compile(r"\d\s*[:时点]")
_PHONE_NUMBER = re.compile(r"[\d\s()-]{7,}")
_TO_ASCII_PUNCTUATION = str.maketrans("，：；（）？！“”\u3000", ',:;()?!"" ')

# Changes to the text between the mentions of a Chinese note, each with its probability.
_PUNCTUATION_CHANGES: tuple[tuple[float, Callable[[str], str]], ...] = (
    (0.25, lambda text: text.translate(_TO_ASCII_PUNCTUATION)),
    (0.06, lambda text: re.sub("[，、]", " ", text)),
    (0.06, lambda text: text.replace("。", ".")),
    (0.08, lambda text: re.sub(r"[\u3000\n]+", "", text) or text),
    (0.08, lambda text: re.sub(r"[\u3000\n]+", " ", text)),
    (0.06, lambda text: re.sub("[:：]", " ", text)),
    (0.04, lambda text: re.sub(r"(\w{2,5})：", r"【\1】", text)),
)
_TAIWANESE_VALUES_PROBABILITY = 0.15
_SHUFFLE_HEADER_PROBABILITY = 0.5
_REMOVE_FIELD_NAMES_PROBABILITY = 0.15
_PAD_WITH_SPACES_PROBABILITY = 0.06


def restyle(notes: Iterable[Document], seed: str, new_mentions: float) -> Iterator[Document]:
    """Yield each note in a random style. `new_mentions` is the share of the mentions that are replaced."""
    rng = Random(seed)
    label_map = LabelMap.load("liu")
    surrogates = {locale: Surrogates(locale, f"{seed} {locale}".encode()) for locale in ("zh_CN", "zh_TW", "en_US")}
    for note in notes:
        locale = detect_locale(note.text)
        uses_taiwanese_values = locale == "zh_CN" and rng.random() < _TAIWANESE_VALUES_PROBABILITY
        note_surrogates = surrogates["zh_TW" if uses_taiwanese_values else locale]

        segments = split_segments(note)
        segments = _replace_mentions(segments, new_mentions, note_surrogates, label_map, rng)
        segments = _change_layout(segments, locale, rng)
        text, spans = join_segments(segments)
        text = _change_case(text, rng) if locale == "en_US" else _change_script(text, rng)
        yield replace(note, text=text, spans=spans)


def _replace_mentions(
    segments: list[Segment], share: float, surrogates: Surrogates, label_map: LabelMap, rng: Random
) -> list[Segment]:
    """Replace a share of the mentions with surrogates. Equal mentions in a note get the same surrogate."""
    replacements = {}
    for segment in dict.fromkeys(segments):
        if segment.type and rng.random() < share:
            surrogate = _draw_surrogate(surrogates, label_map.get(segment.type) or "", segment.text)
            if surrogate:
                replacements[segment] = Segment(surrogate, segment.type)
    return [replacements.get(segment, segment) for segment in segments]


def _draw_surrogate(surrogates: Surrogates, span_type: str, mention: str) -> str | None:
    """Return another value of the same type, in a new format where possible. None keeps the mention."""
    folded = fold(mention)
    if span_type == "PERSON" and HAS_HAN.search(mention):
        return surrogates.make("any_surname" if len(mention) == 1 else "any_person")
    if span_type == "DATE" and (num_numbers := len(re.findall(r"\d+", folded))) > 1:
        if not _TIME_OF_DAY.search(folded):
            return surrogates.make("full_date" if num_numbers > 2 else "short_date")
        if num_numbers == 3:  # This can be a time with seconds, or a day with an hour.
            return None
        return surrogates.make("time" if num_numbers > 3 else "clock")
    if span_type == "ID":
        return surrogates.make("citizen_number" if len(mention) == 18 else "{record_number}|{test_number}")
    if span_type == "CONTACT" and _PHONE_NUMBER.fullmatch(folded):
        return surrogates.make("phone")
    return surrogates.like(span_type, mention)


def _change_layout(segments: list[Segment], locale: str, rng: Random) -> list[Segment]:
    """Randomly change the header's order, the fields' names, the punctuation and the spacing."""
    segments = _maybe_shuffle_header(segments, rng)
    if rng.random() < _REMOVE_FIELD_NAMES_PROBABILITY:
        # No mention follows the last segment, so it cannot end in a field's name.
        segments = _edit_context(segments[:-1], lambda text: _FIELD_NAME.sub(" ", text)) + segments[-1:]
    if locale != "en_US":
        for probability, change in _PUNCTUATION_CHANGES:
            if rng.random() < probability:
                segments = _edit_context(segments, change)
    if rng.random() < _PAD_WITH_SPACES_PROBABILITY:
        segments = _edit_context(segments, lambda text: f" {text} ")
    return segments


def _edit_context(segments: list[Segment], edit: Callable[[str], str]) -> list[Segment]:
    """Apply `edit` to the text between the mentions."""
    return [segment if segment.type else Segment(edit(segment.text)) for segment in segments]


def _maybe_shuffle_header(segments: list[Segment], rng: Random) -> list[Segment]:
    """Sometimes shuffle the fields on a note's first line, if it has three or more."""
    header, body = _split_first_line(segments)
    fields = _split_fields(header)
    if not body or len(fields) < 3 or rng.random() >= _SHUFFLE_HEADER_PROBABILITY:
        return segments
    rng.shuffle(fields)
    shuffled = list(fields[0])
    for field in fields[1:]:
        shuffled += [Segment(" "), *field]
    return shuffled + body


def _split_first_line(segments: list[Segment]) -> tuple[list[Segment], list[Segment]]:
    """Split before the first line break that is outside a mention. Without one, the second part is empty."""
    for index, segment in enumerate(segments):
        if not segment.type and "\n" in segment.text:
            before, _, after = segment.text.partition("\n")
            return [*segments[:index], Segment(before)], [Segment("\n" + after), *segments[index + 1 :]]
    return segments, []


def _split_fields(line: list[Segment]) -> list[list[Segment]]:
    """Split a line at the wide gaps between its fields."""
    fields: list[list[Segment]] = [[]]
    for segment in line:
        if segment.type:
            fields[-1].append(segment)
            continue
        first, *others = _FIELD_SEPARATOR.split(segment.text)
        fields[-1].append(Segment(first))
        fields += [[Segment(text)] for text in others]
    return fields


def _change_case(text: str, rng: Random) -> str:
    """Write 3% of the notes in upper case and 4% in lower case."""
    draw = rng.random()
    if draw >= 0.07:
        return text
    changed = text.upper() if draw < 0.03 else text.lower()
    # A change of case can change the length (ß becomes SS), which would move the spans.
    return changed if len(changed) == len(text) else text


def _change_script(text: str, rng: Random) -> str:
    """Write 15% of the notes in Traditional characters and 4% in full-width ones."""
    draw = rng.random()
    if draw < 0.15:
        return to_traditional(text)
    if draw < 0.19:
        return to_full_width(text)
    return text
