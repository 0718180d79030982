"""Read lexicons: the user's lists of terms that whole-word masking keeps together."""

import re
from collections.abc import Iterable
from pathlib import Path

from corpus.readers.encoding import is_undecoded, open_text
from corpus.readers.source import Source
from runkit.errors import UserError
from runkit.files import require_file

_CSV_SEPARATOR = re.compile(r"[\t,;]")
# In other files a comma can be part of a term, as in "1,25-二羟维生素D". It is a separator only before a final count.
_TEXT_SEPARATOR = re.compile(r"\t|[,;](?=\d+$)")
# A line of a jieba dictionary is "term count tag". Count and tag are optional, but the number in "CA 125" is part of
# the term. So only a term with a Chinese character in it may have just one of the two.
_JIEBA_ENTRY = re.compile(
    r"(?P<chinese_term>\S*[\u3400-\u9fff]\S*) +(?:\d+(?: +[a-z]+)?|[a-z]{1,3})"
    r"|(?P<other_term>\S+) +\d+ +[a-z]+"
)


def read_lexicons(paths: Iterable[Path]) -> list[str]:
    """Return the distinct terms of all files, sorted.

    A file has one term per line, in the first column. Counts and part-of-speech tags after the term are ignored, and
    so are lines that start with #.
    """
    terms: set[str] = set()
    for path in paths:
        terms |= _read_lexicon(path)
    return sorted(terms)


def _read_lexicon(path: Path) -> set[str]:
    with open_text(Source(require_file(path)), None) as stream:
        lines = [line.strip() for line in stream]
    separator = _CSV_SEPARATOR if path.suffix.lower() == ".csv" else _TEXT_SEPARATOR
    terms = set()
    for line_number, line in enumerate(lines, start=1):
        if is_undecoded(line):
            raise UserError(f"{path}:{line_number}: some bytes are not valid in the file's encoding. Save it as UTF-8.")
        if not line.startswith("#") and (term := _parse_term(line, separator)):
            terms.add(term)
    if not terms:
        raise UserError(f"{path} holds no terms. Write one term per line.")
    return terms


def _parse_term(line: str, separator: re.Pattern[str]) -> str:
    first_column = separator.split(line)[0].strip(' "')
    if jieba_entry := _JIEBA_ENTRY.fullmatch(first_column):
        return jieba_entry["chinese_term"] or jieba_entry["other_term"]
    return first_column
