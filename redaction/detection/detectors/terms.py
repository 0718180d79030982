"""Find many fixed terms at once in folded text, without splitting a Latin word or a number."""

from collections.abc import Callable, Iterable, Iterator

from ahocorasick_rs import AhoCorasick

WORDS_AND_NUMBERS = (str.isdigit, str.isalpha)
_END_OF_LATIN = "\u0250"


def lowercase(text: str) -> str:
    """Lowercase `text` and keep its length. İ is the only character that `str.lower` makes longer."""
    return text.replace("İ", "I").lower()


def is_on_word_boundaries(text: str, start: int, end: int) -> bool:
    """Return whether the span splits no Latin word and no number. The regex `\\b` fails next to Chinese."""
    return not (splits_run(text, start) or splits_run(text, end))


def splits_run(text: str, offset: int, character_classes: Iterable[Callable[[str], bool]] = WORDS_AND_NUMBERS) -> bool:
    """Return whether the characters on both sides of `offset` are Latin and in the same class, such as two digits."""
    if not 0 < offset < len(text):
        return False
    pair = text[offset - 1 : offset + 1]
    return max(pair) < _END_OF_LATIN and any(is_in_class(pair) for is_in_class in character_classes)


class TermMatcher:
    """A case-insensitive Aho-Corasick matcher."""

    def __init__(self, terms: Iterable[str]) -> None:
        self._terms = list(dict.fromkeys(lowercase(term) for term in terms if term))
        self._automaton = AhoCorasick(self._terms)

    def find(self, folded_text: str) -> Iterator[tuple[str, int, int]]:
        """Yield (lowercase term, start, end) for every occurrence, including those that overlap."""
        for index, start, end in self._automaton.find_matches_as_indexes(lowercase(folded_text), overlapping=True):
            if is_on_word_boundaries(folded_text, start, end):
                yield self._terms[index], start, end
