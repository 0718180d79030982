"""De-identify the FHIR data types that resources are made of: texts, dates, codes, references and attachments.

Every cleaner builds a new value from the parts that it knows to be safe. An empty result drops the element.
"""

import base64
import re
import uuid
from collections.abc import Callable
from html import escape
from itertools import product
from typing import Any

import xxhash

from corpus.readers.encoding import is_undecoded
from corpus.readers.formats.fhir import TEXT_TYPES, attached_text, media_type
from corpus.readers.formats.html_page import page_text
from redaction.release.editing import WITHHELD, Editor, Kind, Text
from redaction.release.fhir.people import Json
from redaction.release.markup import Markup
from redaction.release.pages import edit_page, learn_from_tables
from runkit.errors import UserError

# A reference to any other type is dropped.
_REFERENCE_TYPES = frozenset(
    {"Patient", "Practitioner", "PractitionerRole", "Organization", "RelatedPerson"}
    | {"Encounter", "EpisodeOfCare", "DocumentReference", "Device", "Group"}
    | {"Observation", "DiagnosticReport", "Condition", "Composition"}
)
_PUBLIC_SYSTEM = re.compile(
    r"https?://(?:loinc\.org|snomed\.info|(?:terminology\.)?hl7\.org|ihe\.net|unitsofmeasure\.org)(?:/[\w./-]*)?"
)
_CODE = re.compile(r"[\w:.-]{1,64}", re.ASCII)
_DATE_TIME = re.compile(r"(?P<date>\d{4}(?:-\d\d){0,2})(?P<time>T[\d:.]+(?:Z|[+-]\d\d:\d\d))?")
_LANGUAGE_TAG = re.compile("[a-z]{2,3}(?:-[A-Za-z]{2,4}){0,2}")
_PDF_AND_RTF_SIGNATURES = ("%PDF-", "{\\rtf")
_UCUM_CODE = re.compile(r"[!-~]{1,32}")
# Stands in for a required value that is masked.
ABSENT = {"extension": [{"url": "http://hl7.org/fhir/StructureDefinition/data-absent-reason", "valueCode": "masked"}]}


class UnsupportedResourceError(UserError):
    """The resource is valid FHIR, but cannot be de-identified."""


def one_of(codes: str) -> Callable[[str], str]:
    """Make a cleaner that accepts only these space-separated codes. Any other value could be PHI."""
    allowed = codes.split()

    def check(code: str) -> str:
        if code not in allowed:
            raise ValueError("unknown code")
        return code

    return check


def clean_elements(parent: Json, /, **cleaners: Callable[[Any], Any]) -> Json:
    """Return only the named elements of `parent`, each passed through its cleaner, item by item if it is a list.

    Empty results are dropped, because FHIR does not allow empty elements.
    """
    cleaned = {}
    for name, clean in cleaners.items():
        value = parent.get(name)
        if value is None:
            continue
        new_value = list(filter(None, map(clean, value))) if isinstance(value, list) else clean(value)
        if new_value or isinstance(new_value, int | float):
            cleaned[name] = new_value
    return cleaned


class DataTypeCleaner:
    """Cleans the values of one resource. `note` supplies the patient and the known PHI for each of its texts.

    With `is_strict`, an attachment that cannot be read is an error. Otherwise it is withheld.
    """

    def __init__(self, editor: Editor, note: Text, is_strict: bool) -> None:
        self._is_strict = is_strict
        self._editor = editor
        self._note = note

    def clean_text(self, text: str) -> str:
        if not isinstance(text, str) or is_undecoded(text):
            raise TypeError("not valid text")
        return self._editor.deidentify(self._note.with_text(text)).text

    def learn_answer(self, result: Json) -> None:
        """Take note of an observation's value if its code asks for PHI, such as a name or a record number."""
        question = result.get("code") or {}
        labels = [question.get("text", ""), *(coding.get("display", "") for coding in question.get("coding", []))]
        answers = [
            result.get("valueString"),
            result.get("valueInteger"),
            (result.get("valueQuantity") or {}).get("value"),
            (result.get("valueCodeableConcept") or {}).get("text"),
        ]
        for label, answer in product(labels, map(str, filter(None, answers))):
            self._editor.learn_if_phi(label, self._note.with_text(answer))

    def clean_annotation(self, annotation: Json) -> Json:
        return clean_elements(annotation, time=self.clean_date, text=self.clean_text)

    def clean_number(self, number: float) -> float | None:
        if not isinstance(number, int | float):
            raise TypeError("not a number")
        return number if self._is_free_of_phi(str(number)) else None

    def clean_quantity(self, quantity: Json) -> Json:
        code = quantity.get("code", "")
        is_ucum = quantity.get("system") == "http://unitsofmeasure.org" and _UCUM_CODE.fullmatch(code)
        unit_code = {"system": quantity["system"], "code": code} if is_ucum and self._is_free_of_phi(code) else {}
        comparator = one_of("< <= >= >")
        return (
            clean_elements(quantity, value=self.clean_number, comparator=comparator, unit=self._clean_code) | unit_code
        )

    def _clean_code(self, code: str) -> str:
        return self._editor.deidentify(self._note.with_text(code, Kind.CODE)).text

    def _is_free_of_phi(self, code: str) -> bool:
        return self._clean_code(code) == code

    def clean_narrative(self, narrative: Json) -> Json:
        """De-identify the text of a narrative, and drop its markup."""
        learn_from_tables(Markup(narrative["div"], is_html=True).root, self._note, self._editor)
        lines = self.clean_text(page_text(narrative["div"])).split("\n")
        body = "<br/>".join(map(escape, lines)) or "-"
        return {"status": "generated", "div": f'<div xmlns="http://www.w3.org/1999/xhtml">{body}</div>'}

    def clean_date(self, value: str) -> str | None:
        """Shift a date and keep its time of day. A masked date is dropped, because `[DATE]` is not valid FHIR."""
        match = _DATE_TIME.fullmatch(value)
        if not match:
            return None
        new_date = self._editor.replace_value(self._note.with_text(match["date"]), "DATE")
        if not _DATE_TIME.fullmatch(new_date):
            return None
        return new_date + (match["time"] or "")

    def clean_period(self, period: Json) -> Json:
        return clean_elements(period, start=self.clean_date, end=self.clean_date)

    def clean_concept(self, concept: Json) -> Json:
        return clean_elements(concept, coding=self.clean_coding, text=self.clean_text)

    def clean_coding(self, coding: Json) -> Json:
        """Keep a code only if its system is public. The URL of a local system names the hospital."""
        is_public = _PUBLIC_SYSTEM.fullmatch(coding.get("system", "")) and _CODE.fullmatch(coding.get("code", ""))
        is_kept = (
            is_public
            and self._is_free_of_phi(coding["code"])
            and self._is_free_of_phi(coding["system"].split("/", 3)[-1])
        )
        code = {"system": coding["system"], "code": coding["code"]} if is_kept else {}
        return code | clean_elements(coding, display=self.clean_text)

    def clean_id(self, value: str) -> str:
        return self._editor.pseudonym(value.strip())

    def clean_identifier(self, identifier: Json) -> Json:
        return clean_elements(identifier, value=self.clean_id)

    def clean_reference(self, reference: Json) -> Json:
        return clean_elements(reference, reference=self.clean_url, identifier=self.clean_identifier)

    def clean_url(self, url: str) -> str | None:
        """Point a reference at the pseudonym of its target, without the server and the version. Drop a search URL."""
        if url.startswith("#"):
            return "#" + self.clean_id(url[1:])
        if url.startswith("urn:"):
            digest = xxhash.xxh3_128_digest(self.clean_id(url).encode())
            return uuid.UUID(bytes=digest, version=4).urn
        # [SERVER/]TYPE/ID[/_history/VERSION]
        type_url, _, resource_id = url.split("/_history")[0].rpartition("/")
        resource_type = type_url.rpartition("/")[2]
        if resource_type not in _REFERENCE_TYPES or "?" in url:
            return None
        return f"{resource_type}/{self.clean_id(resource_id)}"

    def clean_full_url(self, url: str) -> str | None:
        """Clean the `fullUrl` of a Bundle entry, which must stay absolute."""
        new_url = self.clean_url(url)
        if not new_url or url.startswith("urn:"):
            return new_url
        return f"http://example.org/fhir/{new_url}"

    def clean_attachment(self, attachment: Json) -> Json:
        """De-identify an embedded text or HTML attachment, and encode it as UTF-8."""
        content_type = media_type(attachment)
        try:
            text = self._read_attachment(attachment)
            new_text = self._clean_html(text) if "html" in content_type else self.clean_text(text)
        except UnsupportedResourceError:
            if self._is_strict:
                raise
            self._editor.withhold("FHIR attachments")
            return {"title": WITHHELD}
        content = new_text.encode()
        embedded = {
            "contentType": f"{content_type}; charset=utf-8",
            "data": base64.b64encode(content).decode(),
            "size": len(content),
        }
        details = clean_elements(attachment, language=_clean_language, title=self.clean_text, creation=self.clean_date)
        return embedded | details

    def _read_attachment(self, attachment: Json) -> str:
        if not attachment.get("data") or media_type(attachment) not in TEXT_TYPES:
            raise UnsupportedResourceError(
                f"{self._note.source}: an attachment is not embedded text. A link, a PDF or an image cannot be "
                "de-identified. Embed it as text/plain or text/html, or remove it."
            )
        text = attached_text(attachment)
        if is_undecoded(text) or "\0" in text or text.startswith(_PDF_AND_RTF_SIGNATURES):
            raise UnsupportedResourceError(
                f"{self._note.source}: an attachment is not text in its declared charset. Correct its contentType."
            )
        return text

    def _clean_html(self, page: str) -> str:
        markup = Markup(page, is_html=True)
        if markup.embeds_files and self._is_strict:
            raise UnsupportedResourceError(
                f"{self._note.source}: an HTML attachment embeds an image, which cannot be de-identified. Remove it."
            )
        edit_page(markup, self._note, self._editor)
        return str(markup)


def _clean_language(tag: str) -> str | None:
    return tag if _LANGUAGE_TAG.fullmatch(tag) else None
