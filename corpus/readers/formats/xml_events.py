"""XML as a stream of events. Nothing outside the file is ever loaded, and no entity can be declared."""

import re
from collections.abc import Iterator
from html.entities import html5
from typing import NamedTuple, TextIO
from xml.parsers import expat

from corpus.readers.encoding import is_undecoded
from corpus.readers.source import DEEPEST_NESTING

# Not allowed in XML, yet common in text pasted into a record system.
_CONTROLS = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f]|&#(?:x0*(?:[0-8bcef]|1[0-9a-f])|0*(?:[0-8]|1[124-9]|2\d|3[01]));", re.I
)
_DECLARATION = re.compile(r"\A(\s*)<\?xml[^>]*>")


class Start(NamedTuple):
    tag: str  # without its namespace prefix
    attributes: dict[str, str]
    line: int


class End(NamedTuple):
    tag: str


Event = Start | End | str


class BrokenXml(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line, self.cause = line, cause


def xml_events(stream: TextIO) -> Iterator[Event]:
    parser = expat.ParserCreate()
    parser.buffer_text = True
    events: list[Event] = []
    depth = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        if (depth := depth + 1) > DEEPEST_NESTING:
            raise BrokenXml(parser.CurrentLineNumber, f"elements are nested more than {DEEPEST_NESTING} deep.")
        local = {name.rpartition(":")[2]: value for name, value in attributes.items() if not name.startswith("xmlns")}
        events.append(Start(tag.rpartition(":")[2], local, parser.CurrentLineNumber))

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        events.append(End(tag.rpartition(":")[2]))

    def refuse(*_: object) -> None:
        raise BrokenXml(parser.CurrentLineNumber, "the file declares entities, which are never expanded. Remove them.")

    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, events.append
    parser.EntityDeclHandler = refuse
    # Makes an undeclared entity such as &nbsp; a skipped one, not an error. With no handler, no DTD is read.
    parser.UseForeignDTD(True)
    parser.SkippedEntityHandler = lambda name, _: events.append(html5.get(f"{name};", f"&{name};"))
    # The text is decoded already, so its declaration has nothing to say, and is often wrong or out of place.
    block = _DECLARATION.sub(r"\1", stream.read(1 << 16))
    while True:
        if is_undecoded(block):
            line = parser.CurrentLineNumber + block.partition("\udcff")[0].count("\n")
            raise BrokenXml(line, "some bytes do not fit the file's encoding. Name it with --encoding.")
        try:
            parser.Parse(_CONTROLS.sub("", block), not block)
        except expat.ExpatError as error:
            yield from events
            cause = f"the XML is not well formed ({expat.ErrorString(error.code)}). Write < as &lt; and & as &amp;."
            raise BrokenXml(error.lineno, cause) from error
        yield from events
        events.clear()
        if not block:
            return
        block = stream.read(1 << 16)
