"""A reader for a fictitious hospital's `.ward` files, and a detector for its wristband codes."""

import re


def read_ward_file(stream):
    """Yield one note for each line, which has the form `id|patient|text`."""
    for line in stream:
        note_id, patient_id, text = line.decode("utf-8").rstrip().split("|", 2)
        yield {"id": note_id, "patient_id": patient_id, "text": text}


class WristbandDetector:
    """Find wristband codes such as 红七."""

    def __init__(self, pattern="红[一二三四五六七八九]"):
        self.pattern = re.compile(pattern)

    def find(self, texts):
        """Return a list of `(start, end, type)` for each text."""
        return [[(*match.span(), "WRISTBAND") for match in self.pattern.finditer(text)] for text in texts]

    def save(self, folder):
        (folder / "pattern.txt").write_text(self.pattern.pattern, encoding="utf-8")

    @classmethod
    def load(cls, folder):
        return cls((folder / "pattern.txt").read_text(encoding="utf-8"))
