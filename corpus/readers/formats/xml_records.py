"""XML exports of any layout.

An element is a note when it directly holds a text field, or clinical sections such as <主诉>. It takes the metadata
that it lacks from the elements around it, where they give just one value.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from corpus.cleaning.markup import BLOCK_TAGS, raised
from corpus.document import BadRecord
from corpus.readers.encoding import open_text
from corpus.readers.fields import canonical, metadata_role, no_text_field, wanted_names
from corpus.readers.formats.cda import read_cda
from corpus.readers.formats.xml_events import BrokenXml, End, Event, Start, xml_events
from corpus.readers.records import Record, Records
from corpus.readers.source import LONGEST_RECORD, Source
from corpus.settings import ReadSettings
from runkit.errors import UserError
from runkit.progress import warn_once

_SECTION = re.compile(
    r".*(主诉|主訴|史|记录|記錄|紀錄|诊断|診斷|检查|檢查|查体|情况|情況|经过|經過|医嘱|醫囑|计划|計畫|所见|所見|意见|小结|摘要|病程|方案|建议|建議|治疗|治療|用药|用藥)"
    r"|chiefcomplaint|hpi|.*history.*|physicalexam.*|assessment.*|plan|impression|findings|hospitalcourse|diagnosis"
)
_IDENTITY = re.compile(
    ".*(姓名|身份证号?|身分證.*|电话|電話|手机号?|住址|地址|联系人|phone|address|birthdate|ssn)"
    "|(patient|doctor|physician|author|contact|first|last|full|family|given|sur)?name"
)
# These say what they hold in an attribute: <section name="主诉">.
LABELLING_ATTRIBUTES = ("name", "title", "名称", "标题")
GENERIC_TAGS = ("section", "field", "item", "element", "column", "章节", "段落", "字段", "项目")
_INLINE = BLOCK_TAGS | {"b", "i", "u", "em", "strong", "span", "font", "sup", "sub", "td", "th", "tbody"}
# Notes wait this long for metadata that follows them in the file.
_MOST_WAITING = 1000
_LONGEST_LABEL = 40


@dataclass
class _Element:
    name: str
    line: int
    attributes: dict[str, str]
    parts: list[str] = field(default_factory=list)
    size: int = 0
    has_own_text: bool = False
    leaves: list["_Element"] = field(default_factory=list)
    # For each role, the name and value found at or under this element; None where they conflict.
    known: dict[str, tuple[str, str] | None] = field(default_factory=dict)
    # The child that each role's value came from, and the children that were notes.
    known_from: dict[str, str] = field(default_factory=dict)
    note_tags: set[str] = field(default_factory=set)
    notes: list[Record] = field(default_factory=list)
    holds_notes: bool = False

    @property
    def text(self) -> str:
        return "".join(self.parts).strip()

    def learn(self, name: str, value: str) -> None:
        if (role := metadata_role(name)) and role != "id" and value:
            self.known[role] = (name, value) if self.known.get(role, (name, value)) == (name, value) else None

    def lend(self, note: Record) -> None:
        present = {metadata_role(name) for name in note.values}
        # A record without text, beside records with it, speaks for itself alone.
        present |= {role for role, tag in self.known_from.items() if tag in self.note_tags}
        note.values.update(pair for role, pair in self.known.items() if pair and role not in present)


@lru_cache(maxsize=4096)
def _is_section(name: str) -> bool:
    return _SECTION.fullmatch(canonical(name)) is not None


class _Walker:
    def __init__(self, source: Source, settings: ReadSettings) -> None:
        self._source, self._wanted = str(source), wanted_names(settings)
        self._named = {canonical(name) for name in settings.text_field}
        self._open = [_Element("", 1, {})]
        self.notes = 0
        self.names: dict[str, None] = {}

    def walk(self, events: Iterator[Event]) -> Records:
        for event in events:
            parent = self._open[-1]
            if isinstance(event, Start) and event.tag == "ClinicalDocument":
                self.notes += 1
                yield read_cda(event, events, f"{self._source}:{event.line}#{self.notes}")
            elif isinstance(event, Start):
                self._start(event)
            elif isinstance(event, End):
                self._end(self._open.pop(), self._open[-1])
                if len(self._open[-1].notes) > _MOST_WAITING:
                    yield from self._release()
            elif not (parent.holds_notes and event.isspace()):
                parent.has_own_text |= not event.isspace()
                self._append(parent, event)
        self._note_from(self._open[0])
        yield from self._release()

    def _start(self, event: Start) -> None:
        name, attributes = event.tag, event.attributes
        if name.lower() in GENERIC_TAGS:
            key = next((key for key in attributes if key.lower() in LABELLING_ATTRIBUTES), None)
            name = attributes.pop(key) if key else name
        self._open.append(element := _Element(name, event.line, attributes))
        for key, value in attributes.items():
            element.learn(key, value)

    def _append(self, element: _Element, text: str) -> None:
        element.size += len(text)
        if element.size > 2 * LONGEST_RECORD:
            raise BrokenXml(element.line, f"an element has more than {LONGEST_RECORD:,} characters. Split it.")
        element.parts.append(text)

    def _end(self, element: _Element, parent: _Element) -> None:
        is_markup = all(leaf.name.lower() in _INLINE for leaf in element.leaves)
        is_flat = not element.holds_notes and (element.has_own_text or is_markup)
        if not is_flat or self._wanted.intersection(map(canonical, element.attributes)):
            self._note_from(element)
        if element.holds_notes:
            for note in element.notes:
                element.lend(note)
            parent.notes += element.notes
            parent.holds_notes = True
            parent.note_tags.add(element.name)
            return
        if not is_flat:
            element.parts = [self._labelled(element.leaves)]
        if len(self.names) < 30:
            self.names |= dict.fromkeys([*element.attributes, *[element.name] * is_flat])
        for pair in filter(None, element.known.values()):
            parent.learn(*pair)
        parent.known_from |= dict.fromkeys(element.known, element.name)
        if is_flat:
            parent.learn(element.name, element.text)
        self._add_leaf(element, parent)

    def _add_leaf(self, leaf: _Element, parent: _Element) -> None:
        if canonical(leaf.name) in self._wanted:
            # <note>…</note><note>…</note>: a text field that repeats is a note each time.
            twins = [other for other in parent.leaves if other.name == leaf.name]
            if twins or leaf.name in parent.note_tags:
                parent.leaves = [other for other in parent.leaves if other.name != leaf.name]
                parent.note_tags.add(leaf.name)
                for each in (*twins, leaf):
                    self._add_note(parent, each.line, each.attributes | {each.name: each.text})
                return
        parent.leaves.append(leaf)
        if not parent.holds_notes:
            tag, text = leaf.name.lower(), "".join(leaf.parts)
            self._append(parent, raised(text) if tag == "sup" else f"\n{text}\n" if tag in BLOCK_TAGS else text)

    def _note_from(self, element: _Element) -> None:
        values = dict(element.attributes)
        for leaf in element.leaves:
            if canonical(leaf.name) in self._wanted:
                values = leaf.attributes | values
            values.setdefault(leaf.name, leaf.text)
        names = set(map(canonical, values))
        has_sections = any(_is_section(leaf.name) for leaf in element.leaves)
        if element.holds_notes and not has_sections and not names & self._wanted and not self._named:
            for leaf in element.leaves:
                if len(leaf.text) > _LONGEST_LABEL and self._labelled([leaf]) and leaf.name not in element.note_tags:
                    warn_once(f"XML elements <{leaf.name}> lie outside every note and are not read; see --text-field")
        if has_sections and not names & self._named:
            values = {name: value for name, value in values.items() if canonical(name) not in self._wanted}
            values["text"] = self._labelled(element.leaves)
        if has_sections or names & self._wanted:
            self._add_note(element, element.line, values)

    def _labelled(self, leaves: list[_Element]) -> str:
        """Every leaf but those that identify the note or the patient."""
        return "\n".join(
            leaf.text if canonical(leaf.name) in self._wanted else f"{leaf.name}：{leaf.text}"
            for leaf in leaves
            if leaf.text and not metadata_role(leaf.name) and not _IDENTITY.fullmatch(canonical(leaf.name))
        )

    def _add_note(self, holder: _Element, line: int, values: dict[str, str]) -> None:
        self.notes += 1
        holder.notes.append(Record(f"{self._source}:{line}#{self.notes}", values))
        holder.holds_notes = True

    def _release(self) -> Records:
        for depth, holder in enumerate(self._open):
            for note in holder.notes:
                for element in reversed(self._open[: depth + 1]):
                    element.lend(note)
                yield note
            holder.notes = []


def read_xml(source: Source, settings: ReadSettings) -> Records:
    walker = _Walker(source, settings)
    with open_text(source, settings.encoding) as stream:
        try:
            yield from walker.walk(xml_events(stream))
        except BrokenXml as error:
            bad = BadRecord(f"{source}:{error.line}", error.cause)
            # Nothing after the fault can be read. In a file of many notes, that is more than one record.
            if walker.notes > 1 or source.size > 1 << 20:
                raise UserError(str(bad)) from error
            yield bad
            return
    if not walker.notes and walker.names:
        raise no_text_field(walker.names, settings, str(source))
