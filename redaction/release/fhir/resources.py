"""De-identify FHIR R4 resources. The result is built anew from the elements known here, so nothing else gets out."""

import base64
import re
import uuid
from collections.abc import Callable
from dataclasses import replace
from html import escape
from typing import Any

import xxhash

from corpus.document import Document
from corpus.readers.encoding import is_undecoded
from corpus.readers.formats.fhir import TEXT_TYPES, attached_text, media_type
from corpus.readers.formats.html_page import page_text
from redaction.release.editing import Editor
from redaction.release.fhir.people import Json, People
from redaction.release.markup import Markup, edit_page
from runkit.errors import UserError

_CODES = {
    "status": "current superseded entered-in-error",
    "docStatus": "preliminary final amended entered-in-error",
    "code": "replaces transforms signs appends",
    "gender": "male female other unknown",
    "type": "document message transaction transaction-response batch batch-response history searchset collection",
    "method": "GET HEAD POST PUT DELETE PATCH",
}
_REFERRED = (
    "Patient Practitioner PractitionerRole Organization Encounter EpisodeOfCare DocumentReference Device Group "
    "RelatedPerson"
)
_PUBLIC_SYSTEM = re.compile(r"https?://(?:loinc\.org|snomed\.info|(?:terminology\.)?hl7\.org|ihe\.net)(?:/[\w./-]*)?")
_DATE = re.compile(r"(\d{4}(?:-\d\d){0,2})(T[\d:.]+(?:Z|[+-]\d\d:\d\d))?")


class Unsupported(UserError):
    """It is valid FHIR, but cannot be de-identified."""


def deidentify_resource(resource: Json, editor: Editor, place: str) -> Json:
    try:
        return _Cleaner(editor, Document("", "", place), People(resource)).resource(resource)
    except (AttributeError, TypeError, LookupError, ValueError, RecursionError) as error:
        raise UserError(f"{place}: the resource does not have the structure that FHIR gives it. Mend it.") from error


class _Cleaner:
    def __init__(self, editor: Editor, note: Document, people: People) -> None:
        self._editor, self._note, self._people = editor, note, people

    def resource(self, resource: Json) -> Json:
        kind = resource["resourceType"]
        makers = {"Bundle": _Cleaner._bundle, "DocumentReference": _Cleaner._document, "Patient": _Cleaner._patient}
        if kind not in (*makers, "Practitioner", "Organization") or resource.get("modifierExtension"):
            raise Unsupported(
                f"{self._note.source}: only DocumentReference, Bundle, Patient, Practitioner and Organization, "
                "without modifier extensions, can be de-identified. Leave the others out."
            )
        own = _Cleaner(self._editor, self._people.note(resource, self._note.source), self._people)
        common = own._each(resource, id=own._id, identifier=own._identifier, contained=own.resource)
        return {"resourceType": kind} | common | (makers[kind](own, resource) if kind in makers else {})

    def _each(self, value: Json, /, **cleaners: Callable[[Any], Any]) -> Json:
        """The named elements, each through its cleaner. FHIR allows no empty one."""
        result = {}
        for key, clean in cleaners.items():
            if (old := value.get(key)) is not None:
                result[key] = [new for each in old if (new := clean(each))] if isinstance(old, list) else clean(old)
        return {key: new for key, new in result.items() if new}

    def _bundle(self, bundle: Json) -> Json:
        def entry(each: Json) -> Json:
            new = self._each(each, fullUrl=self._full_url, resource=self.resource)
            if request := each.get("request"):
                url = self._address(request["url"]) if "/" in request["url"].partition("?")[0] else None
                new["request"] = {
                    "method": _code("method")(request["method"]),
                    "url": url or new["resource"]["resourceType"],
                }
            return new

        return {"type": _code("type")(bundle["type"])} | self._each(bundle, timestamp=self._date, entry=entry)

    def _patient(self, patient: Json) -> Json:
        return self._each(patient, gender=_code("gender"))

    def _document(self, document: Json) -> Json:
        def context(each: Json) -> Json:
            references = dict.fromkeys(("encounter", "sourcePatientInfo", "related"), self._reference)
            concepts = dict.fromkeys(("event", "facilityType", "practiceSetting"), self._concept)
            return self._each(
                each, **references, **concepts, period=lambda own: self._each(own, start=self._date, end=self._date)
            )

        if not document.get("content"):
            raise KeyError("content")
        return {"status": _code("status")(document["status"])} | self._each(
            document,
            text=self._narrative,
            masterIdentifier=self._identifier,
            docStatus=_code("docStatus"),
            **dict.fromkeys(("type", "category", "securityLabel"), self._concept),
            **dict.fromkeys(("subject", "author", "authenticator", "custodian"), self._reference),
            date=self._date,
            description=self._text,
            relatesTo=lambda each: self._each(each, code=_code("code"), target=self._reference),
            content=lambda each: (
                {"attachment": self._attachment(each["attachment"])} | self._each(each, format=self._coding)
            ),
            context=context,
        )

    def _attachment(self, attachment: Json) -> Json:
        if not attachment.get("data") or media_type(attachment) not in TEXT_TYPES:
            raise Unsupported(
                f"{self._note.source}: an attachment is a link, a PDF, an image or the like, which cannot be "
                "de-identified. Embed it as text/plain or text/html, or leave it out."
            )
        text = attached_text(attachment)
        if is_undecoded(text) or "\0" in text or text.startswith(("%PDF-", "{\\rtf")):
            raise Unsupported(f"{self._note.source}: an attachment is not text in its charset. Mend its contentType.")
        if "html" in media_type(attachment):
            if (markup := Markup(text, is_html=True)).embeds_files:
                raise Unsupported(f"{self._note.source}: an HTML attachment embeds a picture. Leave that out.")
            edit_page(markup, self._note, self._editor)
        content = (str(markup) if "html" in media_type(attachment) else self._text(text)).encode()
        form = {"contentType": f"{media_type(attachment)}; charset=utf-8", "data": base64.b64encode(content).decode()}
        return (
            form
            | {"size": len(content)}
            | self._each(attachment, language=_language, title=self._text, creation=self._date)
        )

    def _narrative(self, narrative: Json) -> Json:
        lines = self._text(page_text(narrative["div"])).split("\n")
        body = "<br/>".join(map(escape, lines)) or "-"
        return {"status": "generated", "div": f'<div xmlns="http://www.w3.org/1999/xhtml">{body}</div>'}

    def _text(self, text: str) -> str:
        if not isinstance(text, str) or is_undecoded(text):
            raise TypeError
        return self._editor.note(replace(self._note, text=text)).text

    def _date(self, value: str) -> str | None:
        """A mask is no date, so the element is left out."""
        date = _DATE.fullmatch(value)
        new = self._editor.value(replace(self._note, text=date[1]), "DATE") if date else ""
        return new + (date[2] or "") if date and _DATE.fullmatch(new) else None

    def _concept(self, concept: Json) -> Json:
        return self._each(concept, coding=self._coding, text=self._text)

    def _coding(self, coding: Json) -> Json:
        """A local system's address names the hospital."""
        is_public = _PUBLIC_SYSTEM.fullmatch(coding.get("system", "")) and re.fullmatch(
            r"[\w:.-]{1,64}", coding.get("code", ""), re.ASCII
        )
        return ({key: coding[key] for key in ("system", "code")} if is_public else {}) | self._each(
            coding, display=self._text
        )

    def _id(self, value: str) -> str:
        return self._editor.pseudonym(value.strip())

    def _identifier(self, identifier: Json) -> Json:
        return self._each(identifier, value=self._id)

    def _reference(self, reference: Json) -> Json:
        return self._each(reference, reference=self._address, identifier=self._identifier)

    def _address(self, address: str) -> str | None:
        if address.startswith("#"):
            return "#" + self._id(address[1:])
        if address.startswith("urn:"):
            return self._full_url(address)
        kind, _, name = address.split("/_history")[0].rpartition("/")
        kind = kind.rpartition("/")[2]
        return f"{kind}/{self._id(name)}" if kind in _REFERRED.split() and "?" not in address else None

    def _full_url(self, address: str) -> str | None:
        if not address.startswith("urn:"):
            return (relative := self._address(address)) and f"http://example.org/fhir/{relative}"
        return uuid.UUID(bytes=xxhash.xxh3_128_digest(self._id(address).encode()), version=4).urn


def _language(tag: str) -> str | None:
    return tag if re.fullmatch("[a-z]{2,3}(?:-[A-Za-z]{2,4}){0,2}", tag) else None


def _code(name: str) -> Callable[[str], str]:
    codes = _CODES[name].split()
    return lambda value: codes[codes.index(value)]
