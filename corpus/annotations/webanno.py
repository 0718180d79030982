"""Read WebAnno TSV 3, as INCEpTION and WebAnno export it. A file is one note.

    #FORMAT=WebAnno TSV 3.3
    #T_SP=webanno.custom.Span|label

    #Text=Seen by Ann Lee
    1-3  8-11   Ann  PER[1]
    1-4  12-15  Lee  PER[1]

Each feature of a span layer is a column. Tokens with the same number in brackets are one span, and `|` separates
the spans that overlap on a token. Offsets count UTF-16 units of the whole note.
"""

import re
from dataclasses import dataclass, field

from corpus.annotations.convention_choice import RawNote
from corpus.annotations.conventions import RawSpan
from corpus.annotations.layouts import UIMA_RULES
from corpus.annotations.offsets import SpanValidator
from corpus.annotations.uima import MAX_FILE_CHARS, choose_label, is_entity_layer, oversized_file
from corpus.document import Document
from corpus.readers.encoding import bounded_lines, is_undecoded, open_text
from corpus.readers.fields import UNDECODED
from corpus.readers.records import oversized_record
from corpus.readers.source import MAX_RECORD_CHARS, Source
from runkit.errors import UserError

SIGNATURE = "#FORMAT=WebAnno TSV 3"

_TOKEN_LINE = re.compile(r"\d+-\d+(?:\.\d+)?\t(?P<start>\d{1,12})-(?P<end>\d{1,12})\t(?P<token>[^\t]*)\t?(?P<cells>.*)")
# One of the values of a cell, and then the number of its span.
_VALUE = re.compile(r"(?P<value>(?:\\.|[^\\|\[])++)(?:\[(?P<number>\d+)\])?")
_ESCAPE = re.compile(r"\\(->|[\\\[\]|_;*tnrf])")
_CONTROL_CHARACTERS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f"}


def read_webanno(name: str, source: Source, validator: SpanValidator) -> Document:
    """Read the one note of a WebAnno TSV file."""
    parser = _Parser(validator)
    file_name, num_chars = str(source), 0
    with open_text(source, validator.settings.encoding) as stream:
        for number, line in enumerate(bounded_lines(stream, source), 1):
            num_chars += len(line)
            if num_chars > MAX_FILE_CHARS:
                raise oversized_file(source)
            parser.read_line(line.rstrip("\n\x1a"), f"{file_name}:{number}")
    text = "".join(parser.text_parts)
    (spans,) = validator.validate_file([RawNote(text, list(parser.spans.values()), UIMA_RULES)])
    return Document(name, text, file_name, spans=spans)


@dataclass
class _Parser:
    """Builds the text and the spans of a note, line by line."""

    validator: SpanValidator
    # The features of each span layer, in the order of their columns.
    layers: list[tuple[str, list[str]]] = field(default_factory=list)
    text_parts: list[str] = field(default_factory=list)
    # By their layer and number.
    spans: dict[tuple[str, str], RawSpan] = field(default_factory=dict)
    # The lines of a sentence whose first token, and so whose offset, is still to come.
    _sentence_lines: list[str] = field(default_factory=list)
    # The last sentence in UTF-16, and the offset of its start.
    _sentence: bytes = b""
    _sentence_start: int = 0

    def read_line(self, line: str, place: str) -> None:
        if is_undecoded(line):
            raise UserError(f"{place}: {UNDECODED}")
        if line.startswith("#T_SP="):
            layer, *features = line.removeprefix("#T_SP=").strip().split("|")
            self.layers.append((layer, features or [""]))
        elif line.startswith("#Text="):
            # A tab in the text is escaped, so one at the end is a spreadsheet's.
            self._sentence_lines.append(_unescape(line.removeprefix("#Text=").rstrip("\t")))
        elif match := _TOKEN_LINE.fullmatch(line):
            start, end = int(match["start"]), int(match["end"])
            if self._sentence_lines:
                self._add_sentence(start, place)
            self._check_token(match["token"], start, end, place)
            self._add_spans(match["cells"].split("\t"), start, end, place)
        elif line.strip() and not line.startswith("#"):
            raise UserError(f"{place} is not a token's line of WebAnno TSV. Export the file again.")

    def _add_sentence(self, token_start: int, place: str) -> None:
        """Append the sentence to the text. The file does not say what was between sentences, so line ends fill in."""
        sentence = "\n".join(self._sentence_lines)
        self._sentence_lines = []
        start = token_start - (len(sentence) - len(sentence.lstrip()))
        gap = start - (self._sentence_start + len(self._sentence) // 2)
        if gap < 0:
            raise UserError(f"{place}: the sentence starts before the one above it ends. Export the file again.")
        if start + len(sentence) > MAX_RECORD_CHARS:
            raise UserError(str(oversized_record(place)))
        self.text_parts += ["\n" * gap, sentence]
        self._sentence, self._sentence_start = sentence.encode("utf-16-le"), start

    def _check_token(self, token: str, start: int, end: int, place: str) -> None:
        units = self._sentence[2 * (start - self._sentence_start) : 2 * (end - self._sentence_start)]
        if units.decode("utf-16-le", "replace") not in (token, _unescape(token)):
            raise UserError(f"{place}: the token is not at {start}-{end} of its #Text. Export the file again.")

    def _add_spans(self, cells: list[str], start: int, end: int, place: str) -> None:
        settings = self.validator.settings
        if len(cells) < sum(len(features) for _, features in self.layers):
            raise UserError(f"{place} has fewer columns than the header declares. Export the file again.")
        for layer, features in self.layers:
            layer_cells, cells = cells[: len(features)], cells[len(features) :]
            if self.validator.is_text_only or not is_entity_layer(layer, settings):
                continue
            for number, values in _parse_cells(features, layer_cells).items():
                # A span without a number is on this token alone.
                key = (layer, number or place)
                if key in self.spans:
                    self.spans[key] = self.spans[key]._replace(end=end)
                else:
                    self.spans[key] = RawSpan(place, start, end, choose_label(layer, values, settings, place))


def _parse_cells(features: list[str], cells: list[str]) -> dict[str, dict[str, str]]:
    """Return the features of each span that a layer has on one token, by the span's number."""
    values_by_number: dict[str, dict[str, str]] = {}
    for feature, cell in zip(features, cells, strict=True):
        # A link to other spans takes two columns: ROLE_..., and one that is named for a type.
        if cell.strip() == "_" or feature.startswith("ROLE_") or "." in feature:
            continue
        for match in _VALUE.finditer(cell.strip()):
            values = values_by_number.setdefault(match["number"] or "", {})
            if match["value"] != "*":
                values[feature] = _unescape(match["value"])
    return values_by_number


def _unescape(text: str) -> str:
    return _ESCAPE.sub(lambda match: _CONTROL_CHARACTERS.get(match[1], match[1]), text)
