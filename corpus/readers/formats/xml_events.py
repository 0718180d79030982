"""Parse XML as a stream of events. Nothing outside the file is ever loaded, and no entity can be declared."""

import re
from collections.abc import Iterator
from html.entities import html5
from typing import NamedTuple, TextIO
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from corpus.readers.encoding import UNDECODED_MARK, is_undecoded
from corpus.readers.source import MAX_NESTING_DEPTH, MAX_RECORD_CHARS

# Control characters, raw or as references. XML forbids them, yet they are common in text pasted into a record system.
_CONTROL_CHARACTERS = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f]|&#(?:x0*(?:[0-8bcef]|1[0-9a-f])|0*(?:[0-8]|1[124-9]|2\d|3[01]));", re.IGNORECASE
)
_DECLARATION = re.compile(r"\A(\s*)<\?xml[^>]*>")
_BLOCK_CHARS = 1 << 16


class Start(NamedTuple):
    """A start tag. The tag and the attribute names have no namespace prefix."""

    tag: str
    attributes: dict[str, str]
    line: int


class End(NamedTuple):
    """An end tag."""

    tag: str


# A string is the text between two tags, or a part of it.
Event = Start | End | str


class BrokenXml(Exception):
    """The XML is malformed or unsafe at `line`, and nothing after that can be read."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line
        self.cause = cause


def xml_events(stream: TextIO) -> Iterator[Event]:
    """Yield the start tags, end tags and text of an XML document, in order."""
    events: list[Event] = []
    parser = _create_parser(events)
    # The text is already decoded, so the declaration is not needed. It is often wrong or misplaced.
    block = _DECLARATION.sub(r"\1", stream.read(_BLOCK_CHARS))
    while True:
        if is_undecoded(block):
            line = parser.CurrentLineNumber + block.partition(UNDECODED_MARK)[0].count("\n")
            raise BrokenXml(line, "some bytes do not fit the file's encoding. Name it with --encoding.")
        is_final = not block
        try:
            parser.Parse(_CONTROL_CHARACTERS.sub("", block), is_final)
        except expat.ExpatError as error:
            yield from events
            cause = f"the XML is not well formed ({expat.ErrorString(error.code)}). Write < as &lt; and & as &amp;."
            raise BrokenXml(error.lineno, cause) from error
        yield from events
        events.clear()
        if is_final:
            return
        block = stream.read(_BLOCK_CHARS)


def build_tree(start: Start, events: Iterator[Event]) -> Element | None:
    """Build the element that `start` opens. If it is too large, consume its events and return None."""
    builder = TreeBuilder()
    builder.start(start.tag, {**start.attributes})
    depth, size = 1, 0
    for event in events:
        if isinstance(event, Start):
            depth += 1
        elif isinstance(event, End):
            depth -= 1
        size += len(event) if isinstance(event, str) else 1
        if size <= MAX_RECORD_CHARS:
            _add_event(builder, event)
        if depth == 0:
            break
    return builder.close() if size <= MAX_RECORD_CHARS else None


def _add_event(builder: TreeBuilder, event: Event) -> None:
    if isinstance(event, Start):
        builder.start(event.tag, {**event.attributes})
    elif isinstance(event, End):
        builder.end(event.tag)
    else:
        builder.data(event)


def _create_parser(events: list[Event]) -> expat.XMLParserType:
    """Create a parser that appends to `events`."""
    parser = expat.ParserCreate()
    depth = 0

    def on_start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        depth += 1
        if depth > MAX_NESTING_DEPTH:
            raise BrokenXml(parser.CurrentLineNumber, f"elements are nested more than {MAX_NESTING_DEPTH} deep.")
        attributes = {_local_name(name): value for name, value in attributes.items() if not name.startswith("xmlns")}
        events.append(Start(_local_name(tag), attributes, parser.CurrentLineNumber))

    def on_end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        events.append(End(_local_name(tag)))

    def on_entity_declaration(*_: object) -> None:
        raise BrokenXml(parser.CurrentLineNumber, "the file declares entities, which are never expanded. Remove them.")

    def on_undeclared_entity(name: str, _is_parameter: bool) -> None:
        events.append(html5.get(f"{name};", f"&{name};"))

    parser.buffer_text = True
    parser.StartElementHandler = on_start
    parser.EndElementHandler = on_end
    parser.CharacterDataHandler = events.append
    parser.EntityDeclHandler = on_entity_declaration
    parser.SkippedEntityHandler = on_undeclared_entity
    # Makes an undeclared entity such as &nbsp; a skipped one, not an error. With no handler for DTDs, none is read.
    parser.UseForeignDTD(True)
    return parser


def _local_name(name: str) -> str:
    return name.rpartition(":")[2]
