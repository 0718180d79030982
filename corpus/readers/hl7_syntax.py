"""The syntax of HL7 v2: messages, segments and separators. The corpus reader and redaction both use it."""

import re
from typing import NamedTuple, Self

# A segment, or another line of a log. Outside them are line ends, and the characters that frame a message on the wire.
LINE = re.compile(r"[^\r\n\x0b\x1c]+")
SEGMENT_NAME = re.compile(r"[A-Z][A-Z\d]{2}")
# The value types (OBX-2) of an observation that is free text.
TEXT_VALUE_TYPES = ("", "TX", "FT", "ST")
# Separates the segments of a message that was on one line. `LINE` takes it for a line break.
STAND_IN_BREAK = "\x1c\x1c\x0b"

_USUAL_SEGMENTS = "MSH|MSA|EVN|PID|NK1|GT1|IN1|PV1|PV2|ORC|OBR|OBX|NTE|TXA|DG1|PR1|AL1|SPM|RXA|RXE|RXO|RXR"
_HEADER = re.compile(r"(?:MSH|FHS|BHS)(?P<field>[^\w\s])(?P<others>[^\w\s]{4,5})(?P=field)")
# A message's header, or the patient segment of a message that was quoted without it.
_MESSAGE_SIGN = re.compile(r"MSH[^\w\s]\^[^\w\s]{3}|PID\|\d*\|[^|\r\n]*\|[^|\r\n]*\|")
_MESSAGE_START = re.compile(r"(?=MSH[^\w\s]{5})")
# What is left of a line break before a segment: a written-out one, a space or nothing.
_FLATTENED_BREAK = re.compile(
    r"(?P<gap>(?P<written>"
    r"(?:<(?i:CR|LF|br ?/?|0x0[DA])>|\\{1,2}[rn]|#01[25]|_x000[DA]_|&#(?:1[03]|x0?[DAda]);){1,4})| ?)"
    rf"(?P<segment>(?(written)[A-Z][A-Z\d]{{2}}|(?:{_USUAL_SEGMENTS}|(?<![A-Z])Z[A-Z\d]{{2}}))\|)"
)
# MSH up to the message type. An application's name in there may end like a segment's.
_HEADER_AND_REST = re.compile(r"(MSH(?:\|[^|\r\n]*){8})([^\r\n]*)")


class Separators(NamedTuple):
    """The special characters of one message, in the order in which its header declares them."""

    field: str
    component: str
    repetition: str
    escape: str
    subcomponent: str

    @classmethod
    def from_message(cls, message: str) -> Self:
        header = _HEADER.search(message)
        declared = header["field"] + header["others"] if header else "|^~\\&"
        return cls(*declared[:5])

    def first_component(self, value: str) -> str:
        """Return the first component of a field's first repetition: "7" for "7^^^HIS~8^^^LIS"."""
        return value.split(self.repetition)[0].split(self.component)[0]

    def patient_id(self, pid_fields: list[str]) -> str | None:
        """Return the first id in PID-3 or, if that is empty, in PID-2. `pid_fields[0]` is the segment's name."""
        id_fields = [value for value in (*pid_fields[3:4], *pid_fields[2:3]) if value]
        return self.first_component(id_fields[0]) if id_fields else None


def is_hl7(text: str) -> bool:
    """Return whether `text` holds a message, perhaps among other lines, as a log does."""
    return ("|" in text or "MSH" in text) and _MESSAGE_SIGN.search(text) is not None


def starts_with_hl7(text: str) -> bool:
    """Return whether `text` begins with the header of a message or of a batch."""
    return _HEADER.match(text.lstrip()) is not None


def split_messages(text: str) -> list[str]:
    """Split `text` before each MSH. The first part is what comes before the first message, and may be empty."""
    return _MESSAGE_START.split(text)


def restore_breaks(message: str) -> tuple[str, str | None]:
    """Put `STAND_IN_BREAK` between the segments of a message that a log or a database has put on one line.

    Also return what stood between the segments, or None if the message had its line breaks.
    """
    first_line = _HEADER_AND_REST.match(message)
    first_break = _FLATTENED_BREAK.search(first_line[2]) if first_line else None
    if not first_line or not first_break:
        return message, None
    rest = _FLATTENED_BREAK.sub(STAND_IN_BREAK + r"\g<segment>", first_line[2])
    return first_line[1] + rest + message[first_line.end() :], first_break["gap"]
