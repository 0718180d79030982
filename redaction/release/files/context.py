"""What every format's rewriter works with: the file, the settings and the editor."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, TextIO

from corpus.annotations.tag_names import TagNames
from corpus.readers.encoding import BOM, encoding_for_rewrite, open_text
from corpus.readers.source import Source
from redaction.release.editing import Editor, Text
from redaction.release.records import RecordEditor
from redaction.settings import RedactSettings


class RewriteContext(RecordEditor):
    """One pass over one file."""

    def __init__(self, source: Source, scopes: tuple[str, ...], settings: RedactSettings, editor: Editor) -> None:
        super().__init__(editor, settings, Text("", "", str(source), scopes=scopes))
        self.source = source
        self.tag_names = TagNames(source)

    @contextmanager
    def text_streams(self, out: IO[bytes]) -> Iterator[tuple[TextIO, TextIO]]:
        """Yield a reader of the file, and a writer to `out` with the same encoding, byte-order mark and line ends."""
        encoding, has_bom = encoding_for_rewrite(self.source, self.settings.encoding)
        self.file.is_big5 = self.form.is_big5 = encoding in ("cp950", "big5hkscs")
        # A decoded escape may not exist in the file's encoding. One ? takes its place, so no offset moves.
        writer = io.TextIOWrapper(out, encoding, errors="replace", newline="")
        try:
            writer.write(BOM if has_bom else "")
            with open_text(self.source, self.settings.encoding, newline="") as reader:
                yield reader, writer
        finally:
            writer.detach()
