"""Which columns or keys hold the text, the note's id and its metadata."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from corpus.document import BadRecord, Document
from corpus.readers.encoding import decode, is_undecoded
from corpus.readers.records import too_long
from corpus.readers.source import LONGEST_RECORD
from corpus.settings import ReadSettings
from runkit.errors import UserError

# In order of preference, and as `canonical` spells them.
_USUAL_NAMES = {
    "text": "text notetext notecontent note notes content body reporttext "
    "文本 正文 内容 內容 病历内容 病歷內容 文书正文 病历文本 病历正文 记录内容 文书内容 病程记录 病历 病歷",
    "id": "id noteid documentid docid recordid 文书id 文书编号 记录id 记录编号 编号 編號",
    "patient_id": "patientid patient subjectid mrn pid "
    "患者id 病人id 患者编号 病人编号 患者号 病案号 病历号 病歷號 病歷號碼 住院号 住院號",
    "visit_id": "visitid encounterid admissionid hadmid 就诊id 就诊号 就诊流水号 住院流水号 就診號",
    "department": "department dept departmentname 科室 科室名称 科别 科別",
    "section": "section sectionid sectionheader notetype category 文书类型 文书名称 记录类型 病历类型 章节",
}
USUAL_NAMES = {role: names.split() for role, names in _USUAL_NAMES.items()}
_METADATA_ROLES = {name: role for role, names in USUAL_NAMES.items() if role != "text" for name in names}
_MISSING_VALUES = frozenset({"", "null", "none", "nan", "na", "n/a", "#n/a", "\\n", "-"})
_LONGEST_NAME = 40
_LIKE_DATA = re.compile(r"[，。；！？,]|\d{3}|^\d+$|^[男女MF]$|\d[天岁歲年月日周]|[\u4e00-\u9fff]{9}|(?:\S+ ){4}")

UNDECODED = "some bytes do not fit the file's encoding. Mend the record, or name the encoding with --encoding."


@lru_cache(maxsize=4096)
def canonical(name: str) -> str:
    return re.sub(r"[\s_\-.\ufeff\u200b]", "", unicodedata.normalize("NFKC", name)).casefold()


def metadata_role(name: str) -> str | None:
    return _METADATA_ROLES.get(canonical(name))


def wanted_names(settings: ReadSettings) -> set[str]:
    """Names that mark a row as a table's header."""
    return {canonical(name) for name in (*settings.text_field, *USUAL_NAMES["text"])}


@dataclass(frozen=True)
class Fields:
    text: tuple[str, ...]
    others: Mapping[str, str]

    def document(self, record: dict[str, Any], source: str) -> Document | BadRecord:
        parts = []
        for name in self.text:
            value = record[name]
            if isinstance(value, bytes):
                value = decode(value, None)
            elif isinstance(value, list) and all(isinstance(line, str) for line in value):
                value = "\n".join(value)
            if isinstance(value, dict | list):
                return BadRecord(source, f"'{name}' holds a list or an object where text is expected.")
            # NaN, which is not equal to itself, is how data frames write a missing value.
            if value is not None and value != "" and value == value:
                parts.append(str(value))
        text = "\n".join(parts)
        if len(text) > LONGEST_RECORD:
            return too_long(source)
        metadata = {role: value for role, name in self.others.items() if (value := as_label(record[name]))}
        if is_undecoded(text) or any(map(is_undecoded, metadata.values())):
            return BadRecord(source, UNDECODED)
        return Document(metadata.pop("id", source), text, source, metadata, record=record)


def find_fields(names: Iterable[str], settings: ReadSettings, place: str) -> Fields:
    """The text fields are the named ones that are present or, failing those, the one with a usual name."""
    names = list(names)

    def matching(wanted: Iterable[str]) -> list[str]:
        found = []
        for name in wanted:
            alike = [actual for actual in names if canonical(actual) == canonical(name)]
            if len(alike) > 1 and alike.count(name) != 1:
                raise UserError(f"{place} has {len(alike)} fields called '{name}'. Rename all but one.")
            found += [name] if name in alike else alike
        return found

    text = matching(settings.text_field)
    if not text:
        text = matching(USUAL_NAMES["text"])
        if len(text) > 1 and canonical(text[0]) != "text":
            raise UserError(f"{place} has several fields that may hold the note: {listed(text)}. Use --text-field.")
        text = text[:1]
    others = {}
    for role, usual in USUAL_NAMES.items():
        if role != "text" and (found := matching(filter(None, [settings.field_of(role)])) or matching(usual)):
            others[role] = found[0]
    return Fields(tuple(text), others)


def no_text_field(names: Iterable[str], settings: ReadSettings, place: str) -> UserError:
    wanted = (
        f"field {listed(settings.text_field, ' or ')}" if settings.text_field else "field with a usual name for text"
    )
    return UserError(f"{place} has no {wanted}. {describe(names)} Name the note's field with --text-field.")


def describe(names: Iterable[str]) -> str:
    names = [name for name in names if name]
    # In a file without a header, the first row is a note, and must not reach a log.
    if any(len(name) > _LONGEST_NAME or _LIKE_DATA.search(name) for name in names):
        return "Its first row looks like data, not like a header."
    return f"Its fields are {listed(names)}."


def listed(names: Iterable[str], separator: str = ", ") -> str:
    return separator.join(f"'{name}'" for name in names)


def as_label(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    label = str(value).replace("\0", "").strip()
    return "" if label.casefold() in _MISSING_VALUES else label
