"""Edit the text of XML and HTML, and leave every other character of the file as it is.

An ordinary parser would normalise quotes, entities and tags when it writes a file. This one records the offsets of each
text and attribute value, so that only the changed ones are written again.
"""

import html
import re
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from corpus.cleaning.markup import BLOCK_TAGS
from corpus.document import Document
from redaction.release.editing import Editor

_TOKEN = re.compile(
    r"<!\[CDATA\[(?P<cdata>.*?)\]\]>|<!--(?P<comment>.*?)-->|<[!?][^<>]*>"
    r"""|<(?P<closing>/)?(?P<tag>[^\W\d][\w:.-]*+)(?P<attributes>(?:\s(?:"[^"]*+"|'[^']*+'|[^<>"'])*+)?)/?>""",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(r"""(?P<name>[^\s=]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|(?P<unquoted>[^\s"']+))""")
_EMBEDDED_FILE = re.compile(r"data:[\w/+.-]+;base64,")
_MAX_DEPTH = 200

# HTML elements that have no end tag.
_VOID_TAGS = frozenset({"br", "hr", "img", "input", "meta", "link", "col", "area", "base", "wbr"})
# In HTML, a start tag on the left closes any open element on the right.
_IMPLICITLY_CLOSES = {"td": ("td", "th"), "th": ("td", "th"), "tr": ("tr", "td", "th"), "p": ("p",), "li": ("li",)}
# Elements of HTML, CDA and Word that a reader sees on a line of their own, or set off by a space.
_LINE_TAGS = BLOCK_TAGS | {"paragraph", "item", "script", "style", "comment", "footnote"}
_SPACED_TAGS = frozenset({"td", "th", "tc", "tab", "input"})
# HTML attributes that hold no note text.
_LAYOUT_ATTRIBUTES = frozenset(
    {"class", "style", "width", "height", "align", "valign", "border"}
    | {"color", "bgcolor", "colspan", "rowspan", "type", "face", "size"}
)

# Where a piece is written, which decides how it is escaped.
Syntax = Literal["text", "cdata", "comment", "quoted_attribute", "unquoted_attribute"]
_UNESCAPED = ("cdata", "comment")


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
    # Set this to replace the text.
    new_text: str | None = None

    @property
    def is_in_file(self) -> bool:
        return self.start >= 0

    def escape(self, text: str) -> str:
        """Return `text` as it must be written in the place of this piece."""
        if self.syntax in _UNESCAPED:
            return text
        escaped = html.escape(text, quote=self.syntax != "text")
        return f'"{escaped}"' if self.syntax == "unquoted_attribute" else escaped


def _separator(text: str) -> Piece:
    return Piece(-1, -1, text)


@dataclass
class Element:
    """An XML or HTML element. Its name and those of its attributes have no namespace prefix."""

    name: str
    attributes: dict[str, Piece] = field(default_factory=dict)
    children: list["Element | Piece"] = field(default_factory=list)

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

        yield _separator(gap)
        if name == "input" and "value" in self.attributes:
            yield self.attributes["value"]
        for child in self.children:
            if id(child) in skipped:
                continue
            if isinstance(child, Element):
                yield from child.pieces(skipped, is_alone_in_cell=is_one_line_cell)
            else:
                yield child
        yield _separator(gap)


def _gap_around(tag: str) -> str:
    if tag in _LINE_TAGS:
        return "\n"
    return " " if tag in _SPACED_TAGS else ""


class Markup:
    """A parsed XML or HTML document, which may be malformed. `str(markup)` is the source with the edits applied."""

    def __init__(self, source: str, is_html: bool) -> None:
        self._source = source
        self._is_html = is_html
        # Every piece of the file, in order.
        self._pieces: list[Piece] = []
        self.root = Element("")
        self.comments: list[Piece] = []
        self.embeds_files = _EMBEDDED_FILE.search(source) is not None
        self._parse()

    def __str__(self) -> str:
        parts = []
        position = 0
        for piece in self._pieces:
            if piece.new_text is not None and piece.new_text != piece.text:
                parts += [self._source[position : piece.start], piece.escape(piece.new_text)]
                position = piece.end
        return "".join(parts) + self._source[position:]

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
            elif token["closing"]:
                self._close_element(token, open_elements)
            elif self._tag_name(token):
                self._open_element(token, open_elements)
        open_elements[-1].children.append(self._add_piece(position, len(self._source), "text"))

    def _tag_name(self, token: re.Match[str]) -> str:
        name = _without_namespace(token["tag"] or "")
        return name.lower() if self._is_html else name

    def _open_element(self, token: re.Match[str], open_elements: list[Element]) -> None:
        name = self._tag_name(token)
        while self._is_html and open_elements[-1].name in _IMPLICITLY_CLOSES.get(name, ()):
            open_elements.pop()
        element = Element(name, self._parse_attributes(token))
        open_elements[-1].children.append(element)
        is_empty = token[0].endswith("/>") or (self._is_html and name in _VOID_TAGS)
        if not is_empty and len(open_elements) < _MAX_DEPTH:
            open_elements.append(element)

    def _close_element(self, token: re.Match[str], open_elements: list[Element]) -> None:
        """Close the innermost open element of that name, and all inside it. A stray end tag closes nothing."""
        name = self._tag_name(token)
        for depth in reversed(range(1, len(open_elements))):
            if open_elements[depth].name == name:
                del open_elements[depth:]
                return

    def _parse_attributes(self, token: re.Match[str]) -> dict[str, Piece]:
        attributes = {}
        for match in _ATTRIBUTE.finditer(self._source, *token.span("attributes")):
            if match["name"].startswith("xmlns"):
                continue
            # The value is the last group that matched, whichever quotes it has.
            start, end = match.span(match.lastindex or 0)
            syntax: Syntax = "unquoted_attribute" if match["unquoted"] else "quoted_attribute"
            attributes[_without_namespace(match["name"])] = self._add_piece(start, end, syntax)
        return attributes

    def _add_piece(self, start: int, end: int, syntax: Syntax) -> Piece:
        written = self._source[start:end]
        piece = Piece(start, end, written if syntax in _UNESCAPED else html.unescape(written), syntax)
        self._pieces.append(piece)
        return piece


def _without_namespace(name: str) -> str:
    return name.rpartition(":")[2]


def edit_pieces(pieces: Sequence[Piece], note: Document, editor: Editor) -> None:
    """Edit the joined text of `pieces` as one note, with the patient and source of `note`.

    A mention that runs over several pieces is replaced in the first and removed from the others.
    """
    text = "".join(piece.text for piece in pieces)
    if not text.strip():
        return
    anonymized = editor.deidentify_note(replace(note, text=text))
    pending = deque(
        (span, replacement)
        for span, replacement in zip(anonymized.spans, anonymized.replacements, strict=True)
        if replacement != text[span.start : span.end]
    )
    piece_end = 0
    for piece in pieces:
        # Offsets in `text`. Everything before `position` has been copied or replaced.
        position = piece_end
        piece_end += len(piece.text)
        parts = []
        while piece.is_in_file and pending and pending[0][0].start < piece_end:
            span, replacement = pending.popleft()
            parts += [text[position : span.start], replacement]
            position = max(position, span.end)
            if span.end > piece_end:
                pending.appendleft((span, ""))
                break
        piece.new_text = "".join(parts) + text[position:piece_end]


def edit_page(markup: Markup, note: Document, editor: Editor, skipped: Collection[int] = ()) -> None:
    """Edit an HTML page as one note: its text, then its comments, then its attributes.

    `skipped` holds the `id()` of each element whose text the caller edits itself.
    """
    elements = list(markup.root.descendants())
    style_sheets = {id(element) for element in elements if element.name == "style"}
    pieces = list(markup.root.pieces({*skipped, *style_sheets}))

    attribute_values = [
        piece
        for element in elements
        for name, piece in element.attributes.items()
        if name.lower() not in _LAYOUT_ATTRIBUTES
    ]
    # These are part of the text already.
    input_values = {id(element.attributes.get("value")) for element in elements if element.name == "input"}
    for piece in (*markup.comments, *attribute_values):
        if id(piece) not in input_values and not piece.text.startswith("data:"):
            pieces += [_separator("\n"), piece]
    edit_pieces(pieces, note, editor)


def set_text(element: Element, new_text: str) -> None:
    """Put `new_text` in the element's first run of text and empty the others. White space around them stays."""
    for piece in element.pieces():
        old_text = piece.text.strip()
        if piece.is_in_file and old_text:
            piece.new_text = piece.text.replace(old_text, new_text)
            new_text = ""
