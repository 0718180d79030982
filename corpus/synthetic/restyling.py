"""Style augmentation: a labelled note as another record system would have written it, about other people."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from random import Random

from corpus.annotations.labels import LabelMap
from corpus.document import Document, Span, without_overlaps
from corpus.folding import HAS_HAN, fold, locale_of, to_full_width, to_traditional
from corpus.surrogates import Surrogates

# Text, and its type if it is a mention.
Piece = tuple[str, str | None]

_LABEL = re.compile(r"(?:(?<=[\s，。；,;])|^)[^\W\d]{2,6}[:：] ?$")
_FIELD_BREAK = re.compile(r"(\u3000|  +)")
_NARROW = str.maketrans("，：；（）？！“”\u3000", ',:;()?!"" ')
_CLOCK = re.compile(r"\d\s*[:时点]")
_REWRITINGS: tuple[tuple[float, Callable[[str], str]], ...] = (
    (0.25, lambda text: text.translate(_NARROW)),
    (0.06, lambda text: re.sub("[，、]", " ", text)),
    (0.06, lambda text: text.replace("。", ".")),
    (0.08, lambda text: re.sub(r"[\u3000\n]+", "", text) or text),
    (0.08, lambda text: re.sub(r"[\u3000\n]+", " ", text)),
    (0.06, lambda text: re.sub("[:：]", " ", text)),
    (0.04, lambda text: re.sub(r"(\w{2,5})：", r"【\1】", text)),
)


def restyle(notes: Iterable[Document], seed: str, new_mentions: float) -> Iterator[Document]:
    """`new_mentions` is the share of the mentions that are made up afresh."""
    random, kinds = Random(seed), LabelMap.load("liu")
    makers = {locale: Surrogates(locale, f"{seed} {locale}".encode()) for locale in ("zh_CN", "zh_TW", "en_US")}
    for note in notes:
        locale = locale_of(note.text)
        values = makers["zh_TW" if locale == "zh_CN" and random.random() < 0.15 else locale]
        pieces, fresh = _pieces(note), dict[Piece, str]()
        for text, kind in pieces:
            if kind and (text, kind) not in fresh:
                is_new = random.random() < new_mentions
                fresh[text, kind] = (is_new and _another(values, kinds.get(kind) or "", text)) or text
        pieces = _reordered([(fresh.get(piece, piece[0]), piece[1]) for piece in pieces], random)
        if random.random() < 0.15:
            pieces = _without_labels(pieces)
        for share, rewriting in _REWRITINGS if locale != "en_US" else ():
            if random.random() < share:
                pieces = [(text if kind else rewriting(text), kind) for text, kind in pieces]
        if random.random() < 0.06:
            pieces = [(text if kind else f" {text} ", kind) for text, kind in pieces]
        text, spans = _joined(pieces)
        yield replace(note, text=_in_another_script(text, locale, random), spans=spans)


def _pieces(note: Document) -> list[Piece]:
    pieces, position = list[Piece](), 0
    for span in without_overlaps(note.spans):
        pieces += [(note.text[position : span.start], None), (note.text[span.start : span.end], span.type)]
        position = span.end
    return [piece for piece in (*pieces, (note.text[position:], None)) if piece[0]]


def _joined(pieces: list[Piece]) -> tuple[str, tuple[Span, ...]]:
    text, spans = "", []
    for part, kind in pieces:
        if kind:
            spans.append(Span(len(text), len(text) + len(part), kind))
        text += part
    return text, tuple(spans)


def _another(values: Surrogates, kind: str, mention: str) -> str | None:
    folded = fold(mention)
    if kind == "PERSON" and HAS_HAN.search(mention):
        return values.make("any_surname" if len(mention) == 1 else "any_person")
    if kind == "DATE" and len(numbers := re.findall(r"\d+", folded)) > 1:
        if _CLOCK.search(folded):
            return values.make("time" if len(numbers) > 3 else "clock") if len(numbers) != 3 else None
        return values.make("full_date" if len(numbers) > 2 else "short_date")
    if kind == "ID":
        return values.make("citizen_number" if len(mention) == 18 else "{record_number}|{test_number}")
    if kind == "CONTACT" and re.fullmatch(r"[\d\s()-]{7,}", folded):
        return values.make("phone")
    return values.like(kind, mention)


def _reordered(pieces: list[Piece], random: Random) -> list[Piece]:
    """Now and then, the fields at the head of a note change places."""
    fields: list[list[Piece]] = [[]]
    for index, (text, kind) in enumerate(pieces):
        head, newline, tail = (text, "", "") if kind else text.partition("\n")
        first, *others = [head] if kind else _FIELD_BREAK.split(head)[::2]
        fields[-1].append((first, kind))
        fields += [[(each, None)] for each in others]
        if newline and len(fields) > 2 and random.random() < 0.5:
            random.shuffle(fields)
            line = [piece for field in fields for piece in (*field, (" ", None))]
            return [*line[:-1], (newline + tail, None), *pieces[index + 1 :]]
        if newline:
            break
    return pieces


def _without_labels(pieces: list[Piece]) -> list[Piece]:
    return [
        (_LABEL.sub(" ", text) if kind is None and index + 1 < len(pieces) else text, kind)
        for index, (text, kind) in enumerate(pieces)
    ]


def _in_another_script(text: str, locale: str, random: Random) -> str:
    chance = random.random()
    if locale == "en_US":
        changed = text.upper() if chance < 0.03 else text.lower() if chance < 0.07 else text
        return changed if len(changed) == len(text) else text
    return to_traditional(text) if chance < 0.15 else to_full_width(text) if chance < 0.19 else text
