"""Prepare a text for the detectors. Both passes do this in the same way."""

import re
from functools import lru_cache
from typing import NamedTuple, Self

import xxhash

from corpus.annotations.labels import LabelMap
from corpus.document import Document, Span, without_overlaps
from corpus.readers.encoding import UNDECODED_MARK
from corpus.readers.field_names import is_date_field
from corpus.readers.fields import UNDECODED
from redaction.detection.findings import TYPES
from redaction.identity import field_type
from redaction.release.decoding.escapes import DecodedText
from redaction.release.decoding.payloads import Payload, find_payloads
from redaction.release.editing import Kind, Text
from runkit.errors import UserError

# A single character, a short number or a time of day, which holds no PHI unless its field says so.
_TRIVIAL = re.compile(r"\s*(?:\S|[-+<>]?\d{1,6}(?:\.\d+)?(?:e[-+]?\d+)?%?|\d\d?:\d\d(?::\d\d)?)?\s*")
# The span types of general NER data sets. Those of de-identification are in the label maps.
_GENERAL_LABELS = {
    "PERSON": "PER PERS PEOPLE NR 人名 人物 人员",
    "LOCATION": "LOC GPE FAC ORG NS NT PLACE ADDR COMPANY SCHOOL 地名 地点 位置名 机构 机构名 组织 公司",
    "HOSPITAL": "HOS HOSP 医院 医疗机构",
    "CONTACT": "TEL MOBILE",
    "PROFESSION": "JOB POSITION 职位",
    "ID": "PHI PII",
}
_TYPE_BY_GENERAL_LABEL = {label: phi_type for phi_type, labels in _GENERAL_LABELS.items() for label in labels.split()}


class Reading(NamedTuple):
    """A text as the detectors read it: after its label, and without its escapes."""

    decoded: DecodedText
    # What the detectors get. The text itself starts at `offset`.
    note: Document
    offset: int
    payloads: list[Payload]

    @classmethod
    def from_text(cls, text: Text) -> Self:
        check_decoded(text)
        decoded = DecodedText.from_text(text.text)
        prefix = f"{text.label}：" if text.label else ""
        if text.kind is Kind.NOTE:
            note = Document("", prefix + decoded.text, text.source, text.metadata, record=dict(text.record))
        else:
            # Without the record, equal values are detected only once.
            note = Document("", prefix + decoded.text, text.source)
        return cls(decoded, note, len(prefix), find_payloads(decoded.text))


def check_decoded(text: Text) -> None:
    """Refuse bytes that did not fit the file's encoding. PHI could hide among them."""
    if UNDECODED_MARK in text.text:
        raise UserError(f"{text.source}: {UNDECODED}")


def is_trivial(text: Text) -> bool:
    return text.kind is not Kind.NOTE and _TRIVIAL.fullmatch(text.text) is not None


def text_hash(text: Text) -> int:
    """Return a number that is equal for two texts if the detectors say the same of both."""
    owner = text.scopes if text.kind is Kind.NOTE else ()
    content = "\x1f".join((text.kind.value, text.label, *owner, text.text))
    return xxhash.xxh3_64_intdigest(content.encode(errors="surrogatepass")) >> 1


def labelled_phi(text: Text) -> list[Span]:
    """Return the text's own labels that mean PHI, with the types that bingli uses, in order and without overlaps."""
    spans = []
    for start, end, label in text.spans:
        phi_type = _label_type(label)
        # In clinical data sets, "time" also marks durations such as 3天.
        if not phi_type and is_date_field(label) and re.search(r"\d{4}|\d[-/.]\d|月.{1,3}[日号]", text.text[start:end]):
            phi_type = "DATE"
        if phi_type:
            spans.append(Span(start, end, phi_type))
    return without_overlaps(spans)


@lru_cache(maxsize=1024)
def _label_type(label: str) -> str | None:
    mapped = LabelMap.load("liu").get(label)
    if mapped in TYPES:
        return mapped
    # Weibo NER writes PER.NAM for a name, and PER.NOM for a word such as "mother".
    return _TYPE_BY_GENERAL_LABEL.get(label.upper().removesuffix(".NAM")) or field_type(label)
