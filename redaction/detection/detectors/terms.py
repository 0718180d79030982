"""Find many fixed terms at once in folded text."""

from collections.abc import Callable, Iterable, Iterator

from ahocorasick_rs import AhoCorasick

WORDS_AND_NUMBERS = (str.isdigit, str.isalpha)


def lowered(text: str) -> str:
    """Of the same length. İ alone grows when it is lowered."""
    return text.replace("İ", "I").lower()


def is_whole(text: str, start: int, end: int) -> bool:
    """Whether the stretch cuts no Latin word and no number. Beside Chinese, \\b would fail."""
    return not (runs_on(text, start) or runs_on(text, end))


def runs_on(text: str, edge: int, runs: Iterable[Callable[[str], bool]] = WORDS_AND_NUMBERS) -> bool:
    pair = text[edge - 1 : edge + 1] if edge else ""
    return len(pair) == 2 and max(pair) < "\u0250" and any(is_run(pair) for is_run in runs)


class Terms:
    """Letter case is ignored."""

    def __init__(self, terms: Iterable[str]) -> None:
        self.terms = list(dict.fromkeys(map(lowered, filter(None, terms))))
        self._matcher = AhoCorasick(self.terms)

    def find(self, folded: str) -> Iterator[tuple[str, int, int]]:
        for index, start, end in self._matcher.find_matches_as_indexes(lowered(folded), overlapping=True):
            if is_whole(folded, start, end):
                yield self.terms[index], start, end
