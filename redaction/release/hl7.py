"""De-identify HL7 v2 messages. Only the segments and fields in `_FIELDS` are released; the others are emptied."""

import re
from dataclasses import dataclass, replace

from corpus.readers.encoding import decode
from corpus.readers.hl7_syntax import (
    LINE,
    SEGMENT_NAME,
    STAND_IN_BREAK,
    TEXT_VALUE_TYPES,
    Separators,
    restore_breaks,
    split_messages,
)
from redaction.detection.clues import labelled_type
from redaction.release.editing import Editor, Kind, Text
from redaction.release.markup import Piece, separator
from redaction.release.pages import edit_pieces

# For each segment, the numbers of the fields that hold each kind of value.
_FIELDS = {
    "MSH": {"code": "3 5 9 11 12 15 16 17 18 19", "HOSPITAL": "4 6", "DATE": "7", "ID": "10"},
    "MSA": {"code": "1", "ID": "2"},
    "EVN": {"code": "1 4", "DATE": "2 3 6", "staff": "5"},
    "PID": {"code": "1 8 10 15 16 17 22 30", "ID": "2 3 4 18 19 20 21", "PERSON": "5 6 9", "DATE": "7 29",
            "LOCATION": "11 12 23", "CONTACT": "13 14"},
    "NK1": {"code": "1 3 7 15", "PERSON": "2 30", "LOCATION": "4 13 32", "CONTACT": "5 6 31", "ID": "33 37"},
    "GT1": {"code": "1 9 11", "ID": "2 12", "PERSON": "3 4", "LOCATION": "5 16 17", "CONTACT": "6 7 18"},
    "IN1": {"code": "1 15 17", "PERSON": "16", "LOCATION": "19", "ID": "8 36 49"},
    "PV1": {"code": "1 2 3 4 6 10 14 18 36", "staff": "7 8 9 17 52", "ID": "5 19 50", "DATE": "44 45"},
    "PV2": {"code": "3", "text": "12"},
    "ORC": {"code": "1 5 16", "ID": "2 3 4", "DATE": "9 15", "staff": "10 11 12", "CONTACT": "14"},
    "OBR": {"code": "1 4 5 11 15 24 25 44", "ID": "2 3 18", "DATE": "6 7 8 14 22 36", "text": "13 31",
            "staff": "10 16 28 32 33 34 35", "CONTACT": "17"},
    "OBX": {"code": "1 2 3 4 6 7 8 11 17", "observation": "5", "DATE": "14 19", "staff": "16"},
    "NTE": {"code": "1 2 4", "text": "3"},
    "TXA": {"code": "1 2 3 17 18 19", "DATE": "4 6 7 8", "staff": "5 9 10 11 22", "ID": "12 13 14 15"},
    "DG1": {"code": "1 2 3 6 15", "text": "4", "DATE": "5", "staff": "16"},
    "PR1": {"code": "1 2 3 6", "text": "4", "DATE": "5", "staff": "8 11 12"},
    "AL1": {"code": "1 2 3 4", "text": "5", "DATE": "6"},
    "SPM": {"code": "1 4 7 8", "ID": "2", "DATE": "17 18"},
    "RXA": {"code": "1 2 5 6 7", "DATE": "3 4", "text": "9", "staff": "10"},
    "RXE": {"code": "2 3 4 5 6", "text": "7"},
    "RXO": {"code": "1 2 3 4 5", "text": "6 7"},
    "RXR": {"code": "1 2"},
}  # fmt: skip
_KIND_OF_FIELD = {
    (segment, int(number)): kind
    for segment, kinds in _FIELDS.items()
    for kind, numbers in kinds.items()
    for number in numbers.split()
}
# What OBX-5 holds, by the value type in OBX-2. Embedded files (ED) and pointers (RP) are not among them.
_OBSERVATION_KINDS = {
    **dict.fromkeys(TEXT_VALUE_TYPES, "text"),
    **dict.fromkeys(("NM", "SN", "NA", "CE", "CWE", "CNE", "ID", "IS", "TM"), "code"),
    **dict.fromkeys(("DT", "TS", "DTM"), "DATE"),
    **{"XPN": "PERSON", "PN": "PERSON", "XCN": "staff", "XAD": "LOCATION", "XTN": "CONTACT", "CX": "ID"},
}
_HEX_ESCAPE = re.compile(r"\\X((?:[\dA-Fa-f]{2})+)\\")
_TIMESTAMP = re.compile(r"(?P<date>\d{8})(?P<time>[\d.+-]*)")


def rewrite_hl7(text: str, editor: Editor, outer: Text) -> str:
    """Return one or more messages without their PHI. `outer` describes the file or record that holds them."""
    return "".join(_rewrite_message(message, editor, outer) for message in split_messages(text))


def _rewrite_message(message: str, editor: Editor, outer: Text) -> str:
    """Rewrite a message, which a log or a database may have put on one line."""
    segments, gap = restore_breaks(message)
    rewritten = _Message.from_text(segments, editor, outer).rewrite(segments)
    return rewritten if gap is None else rewritten.replace(STAND_IN_BREAK, gap)


@dataclass(frozen=True)
class _Message:
    editor: Editor
    record: Text
    # The separators of fields, components, repetitions and subcomponents.
    field: str
    component: str
    repetition: str
    subcomponent: str

    @classmethod
    def from_text(cls, message: str, editor: Editor, outer: Text) -> "_Message":
        separators = Separators.from_message(message)
        field, component, repetition, _, subcomponent = separators
        record = replace(outer, note_text=message)
        for line in LINE.findall(message):
            fields = line.split(field)
            if fields[0] == "PID" and (patient_id := separators.patient_id(fields)) is not None:
                scopes = (f"id {patient_id}",)
                record = replace(record, metadata={"patient_id": patient_id} | outer.metadata, scopes=scopes)
                record.adds_to = (*outer.scopes, *outer.adds_to)
        return cls(editor, record, field, component, repetition, subcomponent)

    def rewrite(self, message: str) -> str:
        report_lines = self._edit_report(message)

        def rewrite_line(line: re.Match[str]) -> str:
            return self._rewrite_segment(line, report_lines.get(line.start()))

        return re.sub(f"({LINE.pattern})(\r\n|\r|\n)?", rewrite_line, message)

    def _edit_report(self, message: str) -> dict[int, str]:
        """Edit the text observations as one note, because a report is wrapped over many OBX segments.

        Return the new text of each, by the offset of its segment.
        """
        pieces = {}
        for line in LINE.finditer(message):
            fields = line[0].split(self.field)
            value = fields[5] if fields[0] == "OBX" and len(fields) > 5 else ""
            is_plain = value.strip() and not any(mark in value for mark in (self.component, self.repetition, "\\X"))
            if is_plain and self._observation_kind(value_type=fields[2], code=fields[3], value=value) == "text":
                pieces[line.start()] = Piece(0, 0, value)
        # Without a patient id, a note of its own would get another date offset than the rest of the message.
        if len(pieces) < 2 or not self.record.patient_id:
            return {}
        lines = [part for piece in pieces.values() for part in (piece, separator("\n"))]
        edit_pieces(lines, self.record.with_text(""), self.editor)
        return {start: (piece.new_text or "").replace(self.field, " ") for start, piece in pieces.items()}

    def _rewrite_segment(self, line: re.Match[str], report_line: str | None) -> str:
        if not line[1].strip(" \ufeff"):
            return line[0]
        name, *fields = line[1].lstrip(" \ufeff").split(self.field)
        if not fields or not SEGMENT_NAME.fullmatch(name):
            return self._rewrite_other_line(line[1]) + (line[2] or "")
        if name not in _FIELDS:
            self.editor.withhold("HL7 segments")
            return ""
        # In MSH the field separator is field 1, and the other separators are field 2.
        start, first_number = ([name, fields.pop(0)], 3) if name == "MSH" and fields else ([name], 1)
        new_fields = []
        for number, value in enumerate(fields, first_number):
            kind = _KIND_OF_FIELD.get((name, number))
            if kind == "observation" and report_line is not None:
                new_fields.append(report_line)
                continue
            if kind == "observation":
                kind = self._observation_kind(value_type=fields[1], code=fields[2], value=value)
            repetitions = value.split(self.repetition)
            new_fields.append(self.repetition.join(self._rewrite_value(item, kind) for item in repetitions))
        return self.field.join([*start, *new_fields]) + (line[2] or "")

    def _rewrite_other_line(self, line: str) -> str:
        """Rewrite a line of a log, which may end with a segment."""
        segment = re.search(rf"\b(?:{'|'.join(_FIELDS)}){re.escape(self.field)}", line)
        start = segment.start() if segment else len(line)
        return self.editor.deidentify(self.record.with_text(line[:start])).text + self.rewrite(line[start:])

    def _observation_kind(self, value_type: str, code: str, value: str) -> str | None:
        for label in code.split(self.component):
            if phi_type := labelled_type(label, value.replace(self.component, " ")):
                return phi_type
        return _OBSERVATION_KINDS.get(value_type)

    def _rewrite_value(self, value: str, kind: str | None) -> str:
        if value.strip() in ("", '""'):
            return value
        if kind is None:
            self.editor.withhold("HL7 fields")
            return ""
        components = [_HEX_ESCAPE.sub(self._decode_hex, component) for component in value.split(self.component)]
        if kind in ("text", "code"):
            text_kind = Kind.NOTE if kind == "text" else Kind.CODE
            new_texts = (self.editor.deidentify(self.record.with_text(text, text_kind)).text for text in components)
            return self.component.join(text.replace(self.field, " ") for text in new_texts)
        if kind == "ID":
            return self._pseudonym(components[0])
        if kind == "DATE":
            return self._shift(components[0])
        if kind == "staff":
            # An id and then a name, which some fields write as subcomponents.
            parts = components[0].split(self.subcomponent) if self.subcomponent in components[0] else components
            return self._pseudonym(parts[0]) + self.component + self._hide(parts[1:4], "PERSON")
        # After the third, the components of a name are titles and codes.
        return self._hide(components[:3] if kind == "PERSON" else components, kind)

    def _decode_hex(self, escape: re.Match[str]) -> str:
        """Write out the text that is escaped as bytes. Line breaks and separators must stay escaped."""
        text = decode(bytes.fromhex(escape[1]), encoding=None)
        return escape[0] if len(text) <= 2 and not text.isalnum() else re.sub(r"[\x00-\x1f|^~&\\\udcff]", " ", text)

    def _pseudonym(self, identifier: str) -> str:
        if not identifier:
            return ""
        self.editor.learn(self.record.with_text(identifier), "ID" if identifier.isascii() else "PERSON")
        return self.editor.pseudonym(identifier)

    def _shift(self, timestamp: str) -> str:
        """Shift a timestamp. A masked one is emptied, because `[DATE]` is not valid there."""
        match = _TIMESTAMP.fullmatch(timestamp)
        new_date = self.editor.replace_value(self.record.with_text(match["date"] if match else timestamp), "DATE")
        return new_date + match["time"] if match and new_date.isdigit() else ""

    def _hide(self, components: list[str], phi_type: str) -> str:
        """Replace the components of a name, an address or a phone number by one value."""
        parts = [part for part in components if part.strip()]
        if phi_type == "CONTACT":
            parts = [part for part in parts if "@" in part or any(map(str.isdigit, part))]
        if not parts:
            return ""
        joined = (" " if "".join(parts).isascii() else "").join(parts)
        other_orders = [" ".join([*parts[1:2], parts[0]])] if phi_type == "PERSON" else []
        for mention in {joined, *other_orders, *(part for part in parts if len(part) > 2)}:
            self.editor.learn(self.record.with_text(mention), phi_type)
        new_value = self.editor.replace_value(self.record.with_text(joined), phi_type)
        return new_value.translate(dict.fromkeys(map(ord, self.field + self.component + self.subcomponent), " "))
