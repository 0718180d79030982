"""Hand the text of parsed XML and HTML to an editor."""

import re
from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import replace

from redaction.detection.clues import is_label
from redaction.identity import field_type
from redaction.release.editing import Editor, Kind, Text
from redaction.release.grids import learn_from_grid
from redaction.release.markup import Element, Markup, Piece, separator
from redaction.release.markup_tables import is_table_row, lay_out_rows, row_texts

# HTML attributes that hold no note text.
_LAYOUT_ATTRIBUTES = frozenset(
    {"class", "style", "width", "height", "align", "valign", "border"}
    | {"color", "bgcolor", "colspan", "rowspan", "type", "face", "size"}
)
# Attributes that name the field of their element, as in <input name="phone">.
_FIELD_NAME_ATTRIBUTES = ("name", "id", "class", "title", "data-field", "data-label", "itemprop", "placeholder")
_COLUMN_NAME_ATTRIBUTES = ("name", "Name", "label", "title", "caption", "Caption", "field", "名称")
_TECHNICAL_KEY = re.compile(r"xmlns.*|.*(?:schemaLocation|SchemaLocation|Ignorable)|style|path|eqn")
_TECHNICAL_VALUE = re.compile(
    r"""
      -?[\da-fA-F.]+ | \{?[\da-fA-F]{8}(?:-[\da-fA-F]{4,12}){4}\}?           # a number, an OID or a GUID
    | (?:\?xml|!doctype|!DOCTYPE)\s[ -Z_-~\s]*                             # a declaration without entities
    | https?://(?:schemas\.(?:openxmlformats\.org|microsoft\.com)|www\.w3\.org|purl\.(?:oclc\.)?org)/\S*
    """,
    re.VERBOSE,
)
_MAX_ROW_LENGTH = 500
# A keyword such as "lightGray". A patient called Gray must not change it.
_KEYWORD = re.compile(r"[a-z]{1,12}(?:[A-Z][a-z]{0,12}){0,5}")


def edit_pieces(pieces: Sequence[Piece], record: Text, editor: Editor) -> None:
    """Edit the joined text of `pieces` as one note, of `record`.

    A mention that runs over several pieces is replaced in the first and removed from the others.
    """
    text = "".join(piece.text for piece in pieces)
    if not text.strip():
        return
    anonymized = editor.deidentify(replace(record, text=text, note_text=None))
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


def edit_page(markup: Markup, record: Text, editor: Editor, skipped: Collection[int] = ()) -> None:
    """Edit an HTML page as one note: its text, then its comments, then its attributes.

    `skipped` holds the `id()` of each element whose text the caller edits itself.
    """
    elements = list(markup.root.descendants())
    learn_from_tables(markup.root, record, editor)
    learn_from_siblings(markup.root, record, editor)
    labels_by_id = {element.attribute("for"): element.text for element in elements if "for" in element.attributes}
    for element in elements:
        _learn_named_values(element, labels_by_id.get(element.attribute("id"), ""), record, editor)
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
            pieces += [separator("\n"), piece]
    edit_pieces(pieces, record, editor)
    for element in elements:
        if element.name == "style":
            for piece in element.own_pieces:
                kind = Kind.SYNTAX if piece.text.isascii() else Kind.CODE
                piece.new_text = editor.deidentify(record.with_text(piece.text, kind)).text
    edit_remaining(markup, record, editor)


def edit_remaining(markup: Markup, record: Text, editor: Editor, prose_kind: Kind = Kind.VALUE) -> None:
    """Edit every piece that the format's own code has not, so that no part of the file goes out unchecked."""
    new_texts: dict[tuple[str, Kind], str] = {}
    for piece in markup.all_pieces:
        if piece.new_text is not None or not piece.text.strip() or (piece.key and _KEYWORD.fullmatch(piece.text)):
            continue
        kind = _kind_of(piece, prose_kind)
        if (piece.text, kind) not in new_texts:
            new_texts[piece.text, kind] = editor.deidentify(record.with_text(piece.text, kind)).text
        piece.new_text = new_texts[piece.text, kind]


def _kind_of(piece: Piece, prose_kind: Kind) -> Kind:
    if piece.syntax == "name":
        return Kind.KEY
    if piece.text.isascii() and (_TECHNICAL_KEY.fullmatch(piece.key) or _TECHNICAL_VALUE.fullmatch(piece.text)):
        return Kind.SYNTAX
    is_one_word = piece.text.isascii() and " " not in piece.text
    return Kind.CODE if piece.key and is_one_word else prose_kind


def learn_from_tables(root: Element, record: Text, editor: Editor) -> None:
    """Tell the editor of the cells that a header or a label marks as PHI."""
    learn_from_grid(row_texts(lay_out_rows(root)), record, editor)


def learn_from_siblings(root: Element, record: Text, editor: Editor) -> None:
    """Read the children of each element as a row, as in <key>姓名</key><value>王芳</value> or a grid of <div>s."""
    rows = []
    # Only its position says what a child is, if all have the same tag.
    positional_rows = []
    for element in root.descendants():
        children = element.elements
        if 1 < len(children) <= _MAX_ROW_LENGTH and not is_table_row(element):
            cells = [_only_text(child) for child in children]
            rows.append(cells)
            if len({child.name for child in children}) == 1:
                positional_rows.append(
                    [_declared_column(child) or cell for child, cell in zip(children, cells, strict=True)]
                )
    for grid in (rows, positional_rows):
        if any(is_label(cell) for row in grid for cell in row):
            learn_from_grid(grid, record, editor)


def _only_text(element: Element) -> str:
    """Return the text of an element that holds one value, however deeply that is wrapped."""
    while len(children := element.elements) == 1:
        element = children[0]
    return "" if children else element.text


def _declared_column(element: Element) -> str:
    """Return the column that an empty element declares, as in <item name="姓名"/>."""
    if element.text or "value" in element.attributes:
        return ""
    return next(filter(is_label, map(element.attribute, _COLUMN_NAME_ATTRIBUTES)), "")


def _learn_named_values(element: Element, visible_label: str, record: Text, editor: Editor) -> None:
    """Take note of the values that a tag or an attribute names, as in <input name="phone"> or data-patient-name."""
    pairs = [(key.removeprefix("data-"), piece.text) for key, piece in element.attributes.items() if key != "name"]
    for label in (element.name, visible_label, *map(element.attribute, _FIELD_NAME_ATTRIBUTES)):
        if field_type(label):
            pairs += [(label, value) for value in _values_of(element)]
    for label, value in pairs:
        editor.learn_if_phi(label, record.with_text(value))


def _values_of(element: Element) -> list[str]:
    """Return the value of a form control, or all the choices of a drop-down list."""
    options = [inner.text for inner in element.descendants() if inner.name == "option"]
    return options or [element.attribute("value") or element.attribute("content") or element.text]


def mark_checked(element: Element) -> None:
    """Take note that the element's text has been edited as a whole, and stays as it is."""
    for piece in element.pieces():
        piece.new_text = piece.text


def set_text(element: Element, new_text: str) -> None:
    """Put `new_text` in the element's first run of text and empty the others. White space around them stays."""
    for piece in element.pieces():
        old_text = piece.text.strip()
        if piece.is_in_file and old_text:
            piece.new_text = piece.text.replace(old_text, new_text)
            new_text = ""
