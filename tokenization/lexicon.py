"""The user's term lists."""

import re
from collections.abc import Iterable
from pathlib import Path

from corpus.readers.encoding import is_undecoded, open_text
from corpus.readers.source import Source
from runkit.errors import UserError
from runkit.files import require_file

_HAN = "\u3400-\u9fff"
# jieba's own format is "term count tag". The number in "CA 125" is part of the term, so a count needs Han before it.
_JIEBA_ENTRY = re.compile(rf"(\S*[{_HAN}]\S*) +(?:\d+(?: +[a-z]+)?|[a-z]{{1,3}})|(\S+) +\d+ +[a-z]+")


def read_lexicons(paths: Iterable[Path]) -> list[str]:
    """One term per line, in the first column. Counts and tags after it are ignored."""
    terms = set()
    for path in paths:
        with open_text(Source(require_file(path)), None) as stream:
            lines = [line.strip() for line in stream]
        found = set()
        for number, line in enumerate(lines, 1):
            if is_undecoded(line):
                raise UserError(f"{path}:{number}: some bytes do not fit the file's encoding. Save it as UTF-8.")
            if line and not line.startswith("#"):
                term = re.split(r"\t|[,;](?=\d+$)" if path.suffix.lower() != ".csv" else r"[\t,;]", line)[0].strip(' "')
                entry = _JIEBA_ENTRY.fullmatch(term)
                found.add(entry[1] or entry[2] if entry else term)
        if not found - {""}:
            raise UserError(f"{path} holds no terms. Write one term per line.")
        terms |= found
    return sorted(terms - {""})
