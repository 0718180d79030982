"""Edit the text of XML and HTML, and leave every other character of the file as it is.

An ordinary parser would normalise quotes, entities and tags when it writes a file. This one records the offsets of each
text and attribute value, so that only the changed ones are written again.
"""

import html
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Literal

from corpus.cleaning.markup import BLOCK_TAGS

_TOKEN = re.compile(
    r"<!\[CDATA\[(?P<cdata>.*?)\]\]>|<!--(?P<comment>.*?)-->|<(?P<declaration>[!?][^<>]*)>"
    r"""|<(?P<closing>/)?(?P<tag>[^\W\d][\w:.-]*+)(?P<attributes>(?:\s(?:"[^"]*+"|'[^']*+'|[^<>"'])*+)?)/?>""",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(r"""(?P<name>[^\s=]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|(?P<unquoted>[^\s"']+))""")
_EMBEDDED_FILE = re.compile(r"data:[\w/+.-]+;base64,")
# The name of a tag or an attribute that could be data, such as a Chinese name or a number.
_MAY_BE_DATA = re.compile(r"[^\x00-\x7f]|\d{5}|@")
_MAX_DEPTH = 200

# HTML elements that have no end tag.
_VOID_TAGS = frozenset({"br", "hr", "img", "input", "meta", "link", "col", "area", "base", "wbr"})
# In HTML, a start tag on the left closes any open element on the right.
_IMPLICITLY_CLOSES = {
    "td": ("td", "th"),
    "th": ("td", "th"),
    "tr": ("tr", "td", "th"),
    "p": ("p",),
    "li": ("li",),
    "option": ("option",),
}
# Elements of HTML, CDA and Word that a reader sees on a line of their own, or set off by a space.
_LINE_TAGS = BLOCK_TAGS | {"paragraph", "item", "script", "style", "comment", "footnote", "row", "option"}
_SPACED_TAGS = frozenset({"td", "th", "tc", "tab", "input", "cell"})

# Where a piece is written, which decides how it is escaped.
Syntax = Literal["text", "cdata", "comment", "quoted_attribute", "unquoted_attribute", "declaration", "name"]
_UNESCAPED = ("cdata", "comment", "declaration", "name")


@dataclass
class Piece:
    """A run of text or the value of an attribute, with its offsets in the file.

    A piece with negative offsets is not in the file. It only gives the detectors a line break or other context.
    """

    start: int
    end: int
    # With entities such as &lt; decoded.
    text: str
    syntax: Syntax = "text"
    # Set this to replace the text. While it is None, the piece has not been checked.
    new_text: str | None = None
    # For the value of an attribute: the attribute's name, with its prefix.
    key: str = ""

    @property
    def is_in_file(self) -> bool:
        return self.start >= 0

    def escape(self, text: str) -> str:
        """Return `text` as it must be written in the place of this piece."""
        if self.syntax in _UNESCAPED:
            return text
        escaped = html.escape(text, quote=self.syntax != "text")
        return f'"{escaped}"' if self.syntax == "unquoted_attribute" else escaped


def separator(text: str) -> Piece:
    return Piece(-1, -1, text)


@dataclass
class Element:
    """An XML or HTML element. Its name and those of its attributes have no namespace prefix."""

    name: str
    attributes: dict[str, Piece] = field(default_factory=dict)
    children: list["Element | Piece"] = field(default_factory=list)
    # Its offsets in the file, with its tags.
    start: int = 0
    end: int = 0

    def attribute(self, key: str) -> str:
        """Return the value of an attribute, or "" if the element lacks it."""
        return self.attributes[key].text if key in self.attributes else ""

    @property
    def own_pieces(self) -> list[Piece]:
        """The text that is directly inside the element."""
        return [child for child in self.children if isinstance(child, Piece)]

    @property
    def elements(self) -> list["Element"]:
        """The children that are elements."""
        return [child for child in self.children if isinstance(child, Element)]

    @property
    def text(self) -> str:
        """All text inside the element, without white space at either end."""
        return "".join(piece.text for piece in self.pieces()).strip()

    def descendants(self) -> Iterator["Element"]:
        """Yield this element and all its descendants, in document order."""
        yield self
        for element in self.elements:
            yield from element.descendants()

    def pieces(self, skipped: Collection[int] = (), is_alone_in_cell: bool = False) -> Iterator[Piece]:
        """Yield the text inside the element in order, with a separator wherever a reader would see a break.

        `skipped` holds the `id()` of each element and piece to leave out.
        """
        name = self.name.lower()
        gap = "" if is_alone_in_cell else _gap_around(name)
        # A Word table cell (tc) wraps its text in a paragraph (p). A single one does not break the row's line.
        is_one_line_cell = name == "tc" and sum(element.name == "p" for element in self.elements) == 1

        yield separator(gap)
        if name == "input" and "value" in self.attributes:
            yield self.attributes["value"]
        for child in self.children:
            if id(child) in skipped:
                continue
            if isinstance(child, Element):
                yield from child.pieces(skipped, is_alone_in_cell=is_one_line_cell)
            else:
                yield child
        yield separator(gap)


def _gap_around(tag: str) -> str:
    if tag in _LINE_TAGS:
        return "\n"
    return " " if tag in _SPACED_TAGS else ""


class Markup:
    """A parsed XML or HTML document, which may be malformed. `str(markup)` is the source with the edits applied."""

    def __init__(self, source: str, is_html: bool) -> None:
        self._source = source
        self._is_html = is_html
        # Everything in the file that could hold PHI, including what is not in the tree.
        self.all_pieces: list[Piece] = []
        self.root = Element("")
        self.comments: list[Piece] = []
        self.embeds_files = _EMBEDDED_FILE.search(source) is not None
        self._parse()

    def __str__(self) -> str:
        parts = []
        position = 0
        changed = [piece for piece in self.all_pieces if piece.new_text not in (None, piece.text)]
        for piece in sorted(changed, key=lambda piece: (piece.start, -piece.end)):
            if piece.start >= position:  # Otherwise it is inside an element that was removed.
                parts += [self._source[position : piece.start], piece.escape(piece.new_text or "")]
                position = piece.end
        return "".join(parts) + self._source[position:]

    def remove(self, element: Element) -> None:
        """Leave an element out, with all that is inside it."""
        self.all_pieces.append(Piece(element.start, element.end, element.name, new_text=""))
        for inner in element.descendants():
            for piece in (*inner.own_pieces, *inner.attributes.values()):
                piece.new_text = piece.text

    def _parse(self) -> None:
        open_elements = [self.root]
        position = 0
        for token in _TOKEN.finditer(self._source):
            children = open_elements[-1].children
            children.append(self._add_piece(position, token.start(), "text"))
            position = token.end()
            if token["cdata"] is not None:
                children.append(self._add_piece(*token.span("cdata"), "cdata"))
            elif token["comment"]:
                self.comments.append(self._add_piece(*token.span("comment"), "comment"))
            elif token["declaration"]:
                self._add_piece(*token.span("declaration"), "declaration")
            elif token["tag"]:
                self._add_name(*token.span("tag"))
                attributes = self._parse_attributes(token)
                if token["closing"]:
                    self._close_element(token, open_elements)
                else:
                    self._open_element(token, attributes, open_elements)
        open_elements[-1].children.append(self._add_piece(position, len(self._source), "text"))

    def _tag_name(self, token: re.Match[str]) -> str:
        name = _without_namespace(token["tag"] or "")
        return name.lower() if self._is_html else name

    def _open_element(self, token: re.Match[str], attributes: dict[str, Piece], open_elements: list[Element]) -> None:
        name = self._tag_name(token)
        while self._is_html and open_elements[-1].name in _IMPLICITLY_CLOSES.get(name, ()):
            open_elements.pop()
        element = Element(name, attributes, [], *token.span())
        open_elements[-1].children.append(element)
        is_empty = token[0].endswith("/>") or (self._is_html and name in _VOID_TAGS)
        if not is_empty and len(open_elements) < _MAX_DEPTH:
            open_elements.append(element)

    def _close_element(self, token: re.Match[str], open_elements: list[Element]) -> None:
        """Close the innermost open element of that name, and all inside it. A stray end tag closes nothing."""
        name = self._tag_name(token)
        for depth in reversed(range(1, len(open_elements))):
            if open_elements[depth].name == name:
                open_elements[depth].end = token.end()
                del open_elements[depth:]
                return

    def _parse_attributes(self, token: re.Match[str]) -> dict[str, Piece]:
        attributes = {}
        position, stop = token.span("attributes")
        for match in _ATTRIBUTE.finditer(self._source, position, stop):
            self._add_name(position, match.end("name"))
            position = match.end()
            # The value is the last group that matched, whichever quotes it has.
            start, end = match.span(match.lastindex or 0)
            piece = self._add_piece(start, end, "unquoted_attribute" if match["unquoted"] else "quoted_attribute")
            piece.key = match["name"]
            if not piece.key.startswith("xmlns"):
                name = _without_namespace(piece.key)
                # An element may have both name and rs:name.
                attributes[piece.key if name in attributes else name] = piece
        self._add_name(position, stop)
        return attributes

    def _add_name(self, start: int, end: int) -> None:
        if _MAY_BE_DATA.search(self._source, start, end):
            self._add_piece(start, end, "name")

    def _add_piece(self, start: int, end: int, syntax: Syntax) -> Piece:
        written = self._source[start:end]
        piece = Piece(start, end, written if syntax in _UNESCAPED else html.unescape(written), syntax)
        self.all_pieces.append(piece)
        return piece


def _without_namespace(name: str) -> str:
    return name.rpartition(":")[2]
