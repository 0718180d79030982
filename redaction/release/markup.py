"""XML and HTML as a tree that remembers its spelling, so that only the changed text is written anew."""

import html
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

from corpus.cleaning.markup import BLOCK_TAGS
from corpus.document import Document
from redaction.release.editing import Editor

_TOKEN = re.compile(
    r"<!\[CDATA\[(?P<data>.*?)\]\]>|<!--(?P<comment>.*?)-->|<[!?][^<>]*>"
    r"""|<(?P<closing>/)?(?P<tag>[^\W\d][\w:.-]*+)(?P<attributes>(?:\s(?:"[^"]*+"|'[^']*+'|[^<>"'])*+)?)/?>""",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(r"""([^\s=]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"']+))""")
_VOID = frozenset({"br", "hr", "img", "input", "meta", "link", "col", "area", "base", "wbr"})
# In HTML, these end an open element of their group.
_SIBLINGS = {"td": ("td", "th"), "th": ("td", "th"), "tr": ("tr", "td", "th"), "p": ("p",), "li": ("li",)}
_LINES = BLOCK_TAGS | {"paragraph", "item", "script", "style", "comment", "footnote"}
_CELLS = ("td", "th", "tc")
_LAYOUT = frozenset(
    [
        "class",
        "style",
        "width",
        "height",
        "align",
        "valign",
        "border",
        "color",
        "bgcolor",
        "colspan",
        "rowspan",
        "type",
        "face",
        "size",
    ]
)
_DEEPEST = 200


@dataclass
class Piece:
    """A run of text, or an attribute's value."""

    start: int
    end: int
    text: str
    # plain, data, comment, attribute, or bare for an attribute without quotes.
    place: str = "plain"
    new: str | None = None


@dataclass
class Element:
    name: str
    attributes: dict[str, Piece] = field(default_factory=dict)
    children: list["Element | Piece"] = field(default_factory=list)

    @property
    def elements(self) -> list["Element"]:
        return [each for each in self.children if isinstance(each, Element)]

    @property
    def text(self) -> str:
        return "".join(each.text for each in self.pieces()).strip()

    def below(self) -> Iterator["Element"]:
        yield self
        for each in self.elements:
            yield from each.below()

    def pieces(self, skipped: Collection[int] = (), is_alone_in_cell: bool = False) -> Iterator[Piece]:
        """Its text in order, with breaks that are not in the file where a reader would see one."""
        name = self.name.lower()
        gap = "" if is_alone_in_cell else "\n" if name in _LINES else " " if name in (*_CELLS, "tab", "input") else ""
        has_one_line = name == "tc" and sum(each.name == "p" for each in self.elements) == 1
        yield Piece(-1, -1, gap)
        if name == "input" and "value" in self.attributes:
            yield self.attributes["value"]
        for each in self.children:
            if id(each) not in skipped:
                yield from each.pieces(skipped, has_one_line) if isinstance(each, Element) else [each]
        yield Piece(-1, -1, gap)


class Markup:
    def __init__(self, written: str, is_html: bool) -> None:
        self._written, self._pieces = written, list[Piece]()
        self.root, self.embeds_files = Element(""), re.search(r"data:[\w/+.-]+;base64,", written) is not None
        self.comments: list[Piece] = []
        path, position = [self.root], 0
        for token in _TOKEN.finditer(written):
            path[-1].children.append(self._piece(position, token.start(), "plain"))
            position, name = token.end(), (token["tag"] or "").rpartition(":")[2]
            name = name.lower() if is_html else name
            if token["data"] is not None:
                path[-1].children.append(self._piece(*token.span("data"), "data"))
            elif token["comment"]:
                self.comments.append(self._piece(*token.span("comment"), "comment"))
            elif token["closing"]:
                del path[next((at for at in range(len(path) - 1, 0, -1) if path[at].name == name), len(path)) :]
            elif name:
                while is_html and path[-1].name in _SIBLINGS.get(name, ()):
                    path.pop()
                path[-1].children.append(element := Element(name, self._attributes(token)))
                if not token[0].endswith("/>") and not (is_html and name in _VOID) and len(path) < _DEEPEST:
                    path.append(element)
        path[-1].children.append(self._piece(position, len(written), "plain"))

    def __str__(self) -> str:
        parts, position = [], 0
        for piece in self._pieces:
            if piece.new is not None and piece.new != piece.text:
                new = (
                    piece.new if piece.place in ("data", "comment") else html.escape(piece.new, piece.place != "plain")
                )
                parts += [self._written[position : piece.start], f'"{new}"' if piece.place == "bare" else new]
                position = piece.end
        return "".join([*parts, self._written[position:]])

    def _piece(self, start: int, end: int, place: str) -> Piece:
        text = self._written[start:end]
        self._pieces.append(Piece(start, end, text if place in ("data", "comment") else html.unescape(text), place))
        return self._pieces[-1]

    def _attributes(self, token: re.Match[str]) -> dict[str, Piece]:
        return {
            each[1].rpartition(":")[2]: self._piece(*each.span(each.lastindex or 0), "bare" if each[4] else "attribute")
            for each in _ATTRIBUTE.finditer(self._written, *token.span("attributes"))
            if not each[1].startswith("xmlns")
        }


def edit_pieces(pieces: Sequence[Piece], note: Document, editor: Editor) -> None:
    """As one note. A mention that runs over several pieces is replaced in the first, and taken out of the others."""
    text = "".join(piece.text for piece in pieces)
    if not text.strip():
        return
    change = editor.note(replace(note, text=text))
    pending = [
        (span, new)
        for span, new in zip(change.spans, change.mentions, strict=True)
        if new != text[span.start : span.end]
    ]
    pending.reverse()
    end = 0
    for piece in pieces:
        position, end, parts = end, end + len(piece.text), []
        while piece.start >= 0 and pending and pending[-1][0].start < end:
            span, new = pending.pop()
            parts += [text[position : max(span.start, position)], new]
            position = max(min(span.end, end), position)
            if span.end > end:
                pending.append((span, ""))
                break
        piece.new = "".join([*parts, text[position:end]])


def edit_page(markup: Markup, note: Document, editor: Editor, skipped: Collection[int] = ()) -> None:
    """An HTML page as one note: its text, then its comments and its attributes."""
    elements = list(markup.root.below())
    pieces = list(markup.root.pieces({*skipped, *(id(each) for each in elements if each.name == "style")}))
    telling = [piece for each in elements for key, piece in each.attributes.items() if key.lower() not in _LAYOUT]
    inline = {id(each.attributes.get("value")) for each in elements if each.name == "input"}
    for piece in (*markup.comments, *telling):
        if id(piece) not in inline and not piece.text.startswith("data:"):
            pieces += [Piece(-1, -1, "\n"), piece]
    edit_pieces(pieces, note, editor)


def set_text(element: Element, new: str) -> None:
    for piece in element.pieces():
        if piece.start >= 0 and piece.text.strip():
            piece.new, new = piece.text.replace(piece.text.strip(), new), ""
