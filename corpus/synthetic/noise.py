"""Noise augmentation: damage a labelled note as OCR, a printout of fixed width, dictation or quick typing would."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from random import Random

from corpus.document import Document
from corpus.folding import HAS_HAN, fold
from corpus.surrogates.numerals import to_chinese
from corpus.synthetic.segments import Segment, join_segments, split_segments

_Noise = Callable[[list[Segment], Random], list[Segment]]

# OCR.
_SPACE_RATES = (0.03, 0.08, 0.25)
_SPACED_OUT_MENTION_SHARE = 0.35
_MISREAD_RATES = (0, 0.2, 0.7)
_MISREADINGS = {"0": "OOo", "1": "lI", "5": "S", "8": "B"}
_LINE_WIDTHS = range(14, 45)

# Dictation.
_PUNCTUATION = re.compile(r"[,，、。;；:：?？!！()（）“”\"【】\[\]]|\.(?!\d)")
_SPOKEN_PUNCTUATION = {"，": "逗号", "。": "句号", ",": " comma", ".": " period"}
_SPOKEN_PUNCTUATION_SHARE = 0.06
_NUMBER = re.compile(r"[0-9]+(?:\.[0-9]+)?")
_DIGITS_AS_SPOKEN = str.maketrans("0123456789", "零幺二三四五六七八九", "- ")
# How a written date or time is said. They are applied in this order.
_DATE_AS_SPOKEN = (
    (re.compile(r"(\d{2,4})[-/.](\d\d?)[-/.](\d\d?)"), r"\1年\2月\3号"),
    (re.compile(r"(\d{4})[-/.](\d\d?)"), r"\1年\2月"),
    (re.compile(r"(\d\d?)[-/.](\d\d?)"), r"\1月\2号"),
    (re.compile(r"(\d\d?):(\d\d)(?::\d\d)?"), r"\1点\2"),
)


def add_noise(notes: Iterable[Document], seed: str) -> Iterator[Document]:
    """Yield each note, about a third of them with one kind of noise. The labels move with their mentions."""
    rng = Random(f"noise {seed}")
    for note in notes:
        shares = _CHINESE_NOISE if HAS_HAN.search(note.text) else _ENGLISH_NOISE
        (noise,) = rng.choices([*shares, None], [*shares.values(), 1 - sum(shares.values())])
        if noise is None:
            yield note
        else:
            text, spans = join_segments(noise(split_segments(note), rng))
            yield replace(note, text=text, spans=spans)


def _scan(segments: list[Segment], rng: Random) -> list[Segment]:
    """Add stray spaces, and read some digits as letters."""
    space_rate = rng.choice(_SPACE_RATES)
    misread_rate = rng.choice(_MISREAD_RATES)

    def misread(char: str) -> str:
        is_rare_misreading = char in "58"
        rate = misread_rate / 4 if is_rare_misreading else misread_rate
        return rng.choice(_MISREADINGS[char]) if char in _MISREADINGS and rng.random() < rate else char

    scanned = []
    for segment in segments:
        is_spaced_out = segment.type and rng.random() < _SPACED_OUT_MENTION_SHARE
        rate = 1 if is_spaced_out else space_rate
        first, *others = map(misread, segment.text)
        for char in others:
            # OCR seldom splits a Latin word.
            char_rate = space_rate / 4 if char.isascii() and char.isalpha() else rate
            first += " " + char if char != " " and rng.random() < char_rate else char
        scanned.append(segment._replace(text=first))
    return _wrap_lines(scanned, rng) if rng.random() < 0.5 else scanned


def _wrap_lines(segments: list[Segment], rng: Random) -> list[Segment]:
    """Break the lines at a fixed width: Chinese text at any character, and English text at a space."""
    is_chinese = any(HAS_HAN.search(segment.text) for segment in segments)
    width = rng.choice(_LINE_WIDTHS) * (1 if is_chinese else 2)
    column = 0
    wrapped = []
    for segment in segments:
        text = ""
        for char in segment.text:
            if column >= width and (is_chinese or char == " "):
                # A break before a mention's first character is not part of that mention.
                if segment.type and not text:
                    wrapped.append(Segment("\n"))
                else:
                    text += "\n"
                column = 0
                if char == " ":
                    continue
            text += char
            column = 0 if char == "\n" else column + 1
        wrapped.append(segment._replace(text=text))
    return wrapped


def _dictate_chinese(segments: list[Segment], rng: Random) -> list[Segment]:
    """Remove the punctuation and the spaces, and usually write the numbers as they are said."""
    spells_numbers = rng.random() < 0.75
    pause = rng.choice(("", "", " "))
    dictated = []
    for segment in segments:
        text = segment.text if segment.type else _drop_punctuation(segment.text, pause, rng).replace("\n", pause)
        dictated.append(segment._replace(text=_say_numbers(text, segment.type, rng) if spells_numbers else text))
    return dictated


def _say_numbers(text: str, span_type: str | None, rng: Random) -> str:
    if span_type in ("ID", "CONTACT"):
        if not fold(text).replace("-", "").replace(" ", "").isdecimal():
            return text
        return fold(text).translate(_DIGITS_AS_SPOKEN).replace("幺", rng.choice("幺一"))
    if span_type == "DATE":
        text = fold(text)
        for pattern, spoken in _DATE_AS_SPOKEN:
            text = pattern.sub(spoken, text)
        text = text.replace(" ", "")
    return _NUMBER.sub(_say_number, text)


def _say_number(number: re.Match[str]) -> str:
    whole, point, decimals = number[0].partition(".")
    spoken = to_chinese(int(whole[:9])).replace("〇", "零")
    return spoken + ("点" + decimals.translate(_DIGITS_AS_SPOKEN).replace("幺", "一") if point else "")


def _dictate_english(segments: list[Segment], rng: Random) -> list[Segment]:
    """Remove the capitals, and the punctuation between the mentions."""
    return [
        segment if segment.type else Segment(_drop_punctuation(segment.text, "", rng).replace("\n", " ") or " ")
        for segment in _lower_case(segments, rng)
    ]


def _drop_punctuation(text: str, pause: str, rng: Random) -> str:
    def replace_mark(mark: re.Match[str]) -> str:
        is_spoken = rng.random() < _SPOKEN_PUNCTUATION_SHARE
        return _SPOKEN_PUNCTUATION.get(mark[0], pause) if is_spoken else pause

    return _PUNCTUATION.sub(replace_mark, text)


def _type_with_spaces(segments: list[Segment], rng: Random) -> list[Segment]:
    """Write a space for each punctuation mark, as people do on a phone."""
    return [segment if segment.type else Segment(_PUNCTUATION.sub(" ", segment.text)) for segment in segments]


def _lower_case(segments: list[Segment], rng: Random) -> list[Segment]:
    return [segment._replace(text=segment.text.lower()) for segment in segments]


def _upper_case(segments: list[Segment], rng: Random) -> list[Segment]:
    return [segment._replace(text=segment.text.upper()) for segment in segments]


def _recase_names(segments: list[Segment], rng: Random) -> list[Segment]:
    """Write only the proper names in lower case or in capitals."""
    recase = rng.choice((str.lower, str.lower, str.upper))
    return [
        segment._replace(text=recase(segment.text)) if segment.type in ("PERSON", "HOSPITAL", "LOCATION") else segment
        for segment in segments
    ]


# The share of the notes that get each kind of noise.
_CHINESE_NOISE: dict[_Noise, float] = {_scan: 0.1, _wrap_lines: 0.04, _dictate_chinese: 0.11, _type_with_spaces: 0.07}
_ENGLISH_NOISE: dict[_Noise, float] = {
    _scan: 0.02,
    _wrap_lines: 0.03,
    _dictate_english: 0.08,
    _lower_case: 0.1,
    _upper_case: 0.06,
    _recase_names: 0.07,
}
