"""Sample notes, and shortcuts for reading a path."""

import csv
import io

from corpus.readers import open_inputs
from corpus.settings import ReadSettings

HEADER = ("id", "patient_id", "text")
ROWS = [("n1", "007", '患者發熱, 體溫"38.5"; 無咳嗽\n建議複查'), ("n2", "8", "血壓正常|繼續服藥治療")]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
# In GBK these characters are also valid UTF-8, so their encoding cannot be told from them alone.
MISLEADING_GBK_TEXT = "医师"


def read_rows(path, **settings):
    """Return (id, patient id, text) for each note. A bad record raises."""
    files = open_inputs([path], ReadSettings(**settings))
    return [(note.id, note.patient_id, note.text) for file in files for note in file.documents_or_stop()]


def read_texts(path, **settings):
    return [text for _, _, text in read_rows(path, **settings)]


def read_documents(path, **settings):
    """Return the documents and the bad records."""
    return [document for file in open_inputs([path], ReadSettings(**settings)) for document in file.documents()]


def write(path, content, encoding="utf-8"):
    """Write text without translating its line ends, and return `path`."""
    path.write_bytes(content.encode(encoding))
    return path


def as_csv(rows, **dialect):
    stream = io.StringIO()
    csv.writer(stream, **dialect).writerows(rows)
    return stream.getvalue()
