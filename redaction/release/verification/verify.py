"""Stop a release whose output still holds an identifier."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from redaction.release.identifiers import Identifiers
from redaction.release.verification.readings import readings
from redaction.release.verification.unpacking import Chunk, unpack
from runkit.errors import UserError

_MAX_LEAKS_NAMED = 10


class LeakError(UserError):
    """The output still holds PHI. The message says where, and never what."""


@dataclass
class Verifier:
    """Searches output for `identifiers`, and counts what it has read."""

    identifiers: Identifiers
    encoding: str | None = None
    keep_file_names: bool = False
    keep_pictures: bool = False
    _counts: dict[str, int] = field(default_factory=lambda: {"files": 0, "characters": 0, "pictures_not_checked": 0})

    def leaked_type(self, text: str) -> str | None:
        """Return the type of an identifier in `text`, or None if it has none."""
        for reading in readings(text):
            for hit in self.identifiers.find(reading):
                if not self.identifiers.is_allowed(hit.term):
                    return hit.type
        return None

    def verify(self, draft: Path, shown_as: Path) -> dict[str, Any]:
        """Search a file or a folder, and return the counts for the report. Raise `LeakError` if anything is found."""
        leaks = []
        for number, path in enumerate(_files_in(draft), 1):
            self._counts["files"] += 1
            relative = path.relative_to(draft)
            name_leak = self.leaked_type(str(relative))
            name = f"file {number} of {shown_as}" if name_leak else str(shown_as / relative)
            if name_leak and not self.keep_file_names:
                leaks.append(f"the name of {name} ({name_leak})")
            elif leak := self._find_leak(path):
                leaks.append(f"{name}, {leak}")
            if len(leaks) == _MAX_LEAKS_NAMED:
                break
        if leaks:
            raise LeakError(
                f"Nothing was released, because verification found PHI in the output: {'; '.join(leaks)}. "
                "Leave that file or field out, or save it in another format such as CSV, and run this again."
            )
        return self._counts | {"identifiers": self.identifiers.count, "patterns": ["mobile", "id_number", "email"]}

    def _find_leak(self, path: Path) -> str | None:
        with path.open("rb") as stream:
            for chunk in unpack(stream, self.encoding):
                if chunk.text is None and self.keep_pictures:
                    self._counts["pictures_not_checked"] += 1
                elif chunk.text is None:
                    return f"{self._describe(chunk)} (a picture)"
                elif not (chunk.is_name and self.keep_file_names):
                    self._counts["characters"] += len(chunk.text)
                    if phi_type := self.leaked_type(chunk.text):
                        return f"{self._describe(chunk)} ({phi_type})"
        return None

    def _describe(self, chunk: Chunk) -> str:
        members = [f"member {number}" if self.leaked_type(name) else name for number, name in chunk.members]
        return ", ".join(filter(None, [*members, chunk.place]))


def _files_in(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    for folder, subfolders, names in os.walk(path):
        subfolders.sort()
        yield from (Path(folder, name) for name in sorted(names))
