"""De-identify the names of files, folders and archive members. A name without PHI stays as it is."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from corpus.readers.source import Source, numbered_name
from redaction.release.editing import Editor, Kind, Text

# The suffixes that tell a file's format, such as ".csv.gz".
_SUFFIXES = re.compile(r"(?:\.[A-Za-z][A-Za-z\d]{0,6})?(?:\.gz)?$")
_PDF_SUFFIX = re.compile(r"\.pdf(?=(?:\.gz)?$)", re.IGNORECASE)
# A year, or a year and a month, names a whole export more often than it dates one patient.
_PERIOD = re.compile(r"(?<![\d.])(?:19|20)\d\d(?:年(?:\d\d?月)?|[-._]?[01]\d)?(?![-._]?\d)")
# The last of three folders that spell a date.
_DAY_FOLDER = re.compile(r"(?:^|/)(?:19|20)\d\d年?[/-]?[01]?\d月?/[0-3]?\d日?$")
# A word that may be a patient's id.
_ID_WORD = re.compile(r"[A-Za-z]{0,6}-?\d{3,}")
# A folder's name is searched for what was found in this many of its files.
_MAX_FILES_PER_FOLDER = 20

Parts = tuple[str, ...]


def path_parts(source: Source, root: Path) -> Parts:
    """Return the names on the way from `root` to the file, also inside its archive."""
    on_disk = Path(os.path.normpath(source.path.absolute())).relative_to(root).parts
    return (*map(_decode_name, on_disk), *(source.member_name.split("/") if source.member else ()))


def released_name(name: str) -> str:
    """Return a file's name in the output, apart from its PHI. A PDF becomes plain text: "a.pdf.txt"."""
    return _PDF_SUFFIX.sub(r"\g<0>.txt", name)


def released_parts(parts: Parts) -> Parts:
    return (*parts[:-1], released_name(parts[-1]))


def file_scopes(parts: Parts) -> tuple[str, ...]:
    """Return a file's own scope, and the scopes of the patients whose ids may be in its path.

    Files that differ only in their suffix, as a BRAT note and its annotations do, have the same scopes.
    """
    path = _SUFFIXES.sub("", "/".join(parts), count=1)
    return (f"file {path}", *(f"id {word}" for word in _ID_WORD.findall(path) if len(word) >= 4))


class Renamer:
    """Gives each file and folder its new name, in one pass."""

    def __init__(self, all_parts: Iterable[Parts], editor: Editor, keeps_names: bool) -> None:
        self._editor = editor
        self._keeps_names = keeps_names
        self._scopes: defaultdict[Parts, list[str]] = defaultdict(list)
        self._files = set[Parts]()
        for parts in all_parts:
            self._files.add(parts)
            for depth in range(1, len(parts) + 1):
                if len(scopes := self._scopes[parts[:depth]]) < _MAX_FILES_PER_FOLDER:
                    scopes += file_scopes(parts)
        self._new_paths: dict[Parts, Parts] = {(): ()}
        self._taken = set[Parts]()

    def rename(self, parts: Parts) -> Parts:
        if parts not in self._new_paths:
            folder, name = self.rename(parts[:-1]), self._rewrite(parts)
            if parts in self._files:
                name = released_name(name)
            new_parts, number = (*folder, name), 1
            while new_parts in self._taken:
                number += 1
                new_parts = (*folder, numbered_name(name, number))
            self._taken.add(new_parts)
            self._new_paths[parts] = new_parts
        return self._new_paths[parts]

    def _rewrite(self, parts: Parts) -> str:
        name = parts[-1]
        if self._keeps_names:
            return name
        if _DAY_FOLDER.search("/".join(parts)):
            return self._editor.pseudonym("/".join(parts[-3:]))
        stem = _SUFFIXES.sub("", name, count=1)
        text = Text("", stem, "/".join(parts), kind=Kind.KEY, scopes=tuple(dict.fromkeys(self._scopes[parts])))
        anonymized = self._editor.deidentify(text)
        periods = [period.span() for period in _PERIOD.finditer(stem)]
        for span, replacement in reversed(list(zip(anonymized.spans, anonymized.replacements, strict=True))):
            if span.type != "DATE" or not any(start <= span.start and span.end <= end for start, end in periods):
                name = name[: span.start] + replacement.replace("/", "-") + name[span.end :]
        return name


def _decode_name(name: str) -> str:
    """Restore a name that was unpacked from Chinese Windows, and is still in GBK."""
    content = os.fsencode(name)
    try:
        return content.decode()
    except UnicodeDecodeError:
        return content.decode("gb18030", "replace")
