"""Read HL7 v2. A note is the narrative of one order (OBR) or one document (TXA): its text observations and comments."""

import base64
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from corpus.document import NOT_A_NOTE, BadRecord
from corpus.readers.encoding import bounded_lines, decode, open_text
from corpus.readers.field_names import phi_field_type
from corpus.readers.formats.attachments import attachment_records
from corpus.readers.hl7_syntax import (
    LINE,
    SEGMENT_NAME,
    TEXT_VALUE_TYPES,
    Separators,
    restore_breaks,
    split_messages,
)
from corpus.readers.records import Record, Records, oversized_record
from corpus.readers.source import MAX_RECORD_CHARS, Source
from corpus.settings import ReadSettings

# The result statuses (OBX-11) "deleted" and "wrong".
_RETRACTED_STATUSES = ("D", "W")
# The escapes that stand for a line break or an indent. Other formatting, such as \H\ for bold, stands for nothing.
_FORMATTING = {".br": "\n", ".sp": "\n", ".ce": "\n", ".sk": " "}
_ESCAPE_CODES = r"[FSTREHN]|X(?:[\dA-Fa-f]{2})+|[CM][\dA-Fa-f]{4,6}|\.(?:br|sp|ce|sk|fi|nf|in|ti) ?[+-]?\d*"


def read_hl7(source: Source, settings: ReadSettings) -> Records:
    number = 0
    with open_text(source, settings.encoding) as stream:
        for number, (line, message) in enumerate(_messages(bounded_lines(stream, source)), 1):
            location = f"{source}:{line}#{number}"
            if len(message) > MAX_RECORD_CHARS:
                yield oversized_record(location)
            else:
                yield from read_message(message, location)
    if not number:
        yield BadRecord(str(source), "the file has no MSH segment. Export it again as HL7 v2.")


def read_message(message: str, location: str) -> Records:
    """Yield the notes of one message, or one skipped record if it has none."""
    message, _ = restore_breaks(message)
    separators = Separators.from_message(message)
    reports = [report for report in _group_reports(_segments(message, separators), separators) if report.has_content]
    if not reports:
        yield BadRecord(location, "the message has no text observation (OBX) and no comment (NTE).", NOT_A_NOTE)
    for number, report in enumerate(reports, 1):
        yield from report.records(f"{location}/{number}" if len(reports) > 1 else location)


def _messages(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Yield each message with the number of its first line. One that is over the limit is cut soon after it."""
    first_line, length = 0, 0
    parts: list[str] = []
    for number, line in enumerate(lines, 1):
        continuation, *new_messages = split_messages(line)
        if parts and length <= MAX_RECORD_CHARS:
            parts.append(continuation)
            length += len(continuation)
        for beginning in new_messages:
            if parts:
                yield first_line, "".join(parts)
            first_line, length, parts = number, len(beginning), [beginning]
    if parts:
        yield first_line, "".join(parts)


class _Segment(list[str]):
    """A segment's name, followed by its fields."""

    def field(self, number: int) -> str:
        """Return the field with this number in the standard, or "" if it is absent or HL7's null."""
        # The field separator itself is MSH-1.
        index = number - 1 if self[0] == "MSH" else number
        value = self[index] if index < len(self) else ""
        return "" if value == '""' else value


def _segments(message: str, separators: Separators) -> list[_Segment]:
    """Split a message into segments. A line without a segment's name continues a text whose break was not escaped."""
    lines_by_segment: list[list[str]] = []
    for line in LINE.findall(message):
        name, separator, _ = line.lstrip().partition(separators.field)
        if separator and SEGMENT_NAME.fullmatch(name):
            lines_by_segment.append([line.lstrip()])
        elif lines_by_segment:
            lines_by_segment[-1].append(line)
    return [_Segment("\n".join(lines).rstrip().split(separators.field)) for lines in lines_by_segment]


@dataclass
class _Report:
    """The content of one order or document."""

    metadata: dict[str, str | None]
    # Each line with the name of its observation. A comment has no name.
    lines: list[tuple[str, str]] = field(default_factory=list)
    # The embedded files, in base64. A long one comes in several parts.
    encoded_parts: list[str] = field(default_factory=list)

    @property
    def has_content(self) -> bool:
        return bool(self.encoded_parts) or any(text.strip() for _, text in self.lines)

    def records(self, location: str) -> Records:
        if text := self._narrative():
            yield Record(location, self.metadata | {"text": text})
        if not self.encoded_parts:
            return
        try:
            files = _decode_files(self.encoded_parts)
        except ValueError:
            yield BadRecord(location, "an embedded file (OBX of type ED) is not valid base64. Fix it or remove it.")
            return
        # Beside a narrative, the file is a second note, which must not have the same id.
        metadata = self.metadata | {"id": None} if text else self.metadata
        yield from attachment_records(files, metadata, f"{location}/file" if text else location)

    def _narrative(self) -> str:
        """Join the lines. If there are several observations, such as findings and impression, each gets its name."""
        has_sections = len({name for name, text in self.lines if name and text.strip()}) > 1
        lines, previous_name = [], ""
        for name, text in self.lines:
            if has_sections and name and name != previous_name and text.strip():
                text = text if text.startswith(name) else f"{name}：{text}"
                previous_name = name
            lines.append(text)
        return "\n".join(lines).strip()


def _group_reports(segments: list[_Segment], separators: Separators) -> list[_Report]:
    """Divide the observations and comments among the orders, documents and patients that they follow."""
    report = _Report({})
    reports = [report]
    first = separators.first_component
    message_id = ""
    for segment in segments:
        metadata = report.metadata
        match segment[0]:
            case "MSH":
                message_id = segment.field(10)
                metadata = {"id": message_id}
            case "PID":
                metadata = {"id": message_id, "patient_id": separators.patient_id(segment)}
            case "PV1":
                metadata = metadata | {"visit_id": first(segment.field(19)), "department": first(segment.field(3))}
            case "OBR":
                note_id = first(segment.field(3) or segment.field(2)) or message_id
                metadata = metadata | {"id": note_id, "section": _code_name(segment.field(4), separators)}
            case "TXA":
                note_id = first(segment.field(12)) or message_id
                metadata = metadata | {"id": note_id, "section": _code_name(segment.field(2), separators)}
            case "OBX":
                _add_observation(report, segment, separators)
            case "NTE":
                report.lines.append(("", _field_text(segment.field(3), separators)))
        if metadata is not report.metadata:
            report = _Report(metadata)
            reports.append(report)
    return reports


def _add_observation(report: _Report, segment: _Segment, separators: Separators) -> None:
    value_type, value = segment.field(2).upper(), segment.field(5)
    name = _code_name(segment.field(3), separators)
    if segment.field(11) in _RETRACTED_STATUSES or phi_field_type(name):
        return
    if value_type in TEXT_VALUE_TYPES:
        report.lines.append((name, _field_text(value, separators)))
    elif value_type == "ED" and value:
        # The last two components are the encoding and the data.
        *description, content = value.split(separators.component)
        text = _unescape(content, separators)
        if description[-1:] == ["A"]:
            report.lines.append((name, text))
        else:
            report.encoded_parts.append(text)


def _decode_files(parts: list[str]) -> list[bytes]:
    """Decode base64 parts. Those of the first part's length are the pieces of one file, which a shorter one ends."""
    parts = ["".join(part.split()) for part in parts]
    is_one_file = all(len(part) == len(parts[0]) and not part.endswith("=") for part in parts[:-1])
    encoded_files = ["".join(parts)] if is_one_file and len(parts[-1]) <= len(parts[0]) else parts
    return [base64.b64decode(encoded, validate=True) for encoded in encoded_files]


def _code_name(value: str, separators: Separators) -> str:
    """Return the name in a coded field such as "CT01^胸部CT", or else its code."""
    code, *others = value.split(separators.component)
    name = others[0] if others and others[0] else code.rpartition(separators.subcomponent)[2]
    return _unescape(name, separators)


def _field_text(value: str, separators: Separators) -> str:
    """Return a text field with a line for each repetition. Many senders do not escape the ~ of a range, as in 3~5."""
    repetition = re.escape(separators.repetition)
    lines = re.split(rf"(?<![\d%℃]){repetition}|{repetition}(?!\d)", value)
    return "\n".join(_unescape(line, separators) for line in lines)


def _unescape(text: str, separators: Separators) -> str:
    characters = dict(zip("FSRET", separators, strict=True))

    def replace(escape: re.Match[str]) -> str:
        code = escape[1]
        if code.startswith("X"):
            return decode(bytes.fromhex(code[1:]), encoding=None)
        return characters.get(code) or _FORMATTING.get(code[:3], "")

    mark = re.escape(separators.escape)
    return re.sub(f"{mark}({_ESCAPE_CODES}){mark}", replace, text)
