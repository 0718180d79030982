"""Split Chinese or English text into sentences."""

import re

# Deduplication stores hashes of these sentences, so changing the pattern changes the corpus stage's format.
_SENTENCE = re.compile(
    r"""
    (?: [^。！？!?.\n]++ | \.(?!\s) )*+     # the body; a full stop with no space after it (36.5) does not end it
    (?: [。！？!?.]+ [”’」）)]* [ \t]*      # end marks, then closing quotes or brackets, then spaces
      | \n
      | $
    )
    """,
    re.VERBOSE,
)


def split_sentences(text: str) -> list[str]:
    """Split `text` after each sentence-ending mark and each line break.

    Joining the parts gives `text` back, so a part can be empty or hold only whitespace.
    """
    return _SENTENCE.findall(text)


def count_sentences(text: str) -> int:
    """Return the number of sentences in `text`, not counting blank lines."""
    return sum(1 for sentence in split_sentences(text) if sentence.strip())
