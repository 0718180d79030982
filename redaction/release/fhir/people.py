"""What FHIR resources say about their people, to be looked for in the notes."""

from collections.abc import Iterator
from typing import Any

import xxhash

from corpus.document import Document
from corpus.readers.formats.fhir import referenced_id

Json = dict[str, Any]


class People:
    def __init__(self, resource: Json) -> None:
        entries = [(each.get("fullUrl", ""), each.get("resource") or {}) for each in resource.get("entry", [])]
        self._patients: dict[str | None, Json] = {}
        self._others = [own for _, own in entries if own.get("resourceType") in ("Practitioner", "Organization")]
        for address, own in entries:
            if own.get("resourceType") == "Patient":
                self._patients |= dict.fromkeys(
                    filter(None, (own.get("id"), referenced_id({"reference": address}))), own
                )

    def note(self, resource: Json, source: str) -> Document:
        """Without text: the patient and the known details of every text in the resource."""
        subject, contained = resource.get("subject") or {}, resource.get("contained", [])
        name = referenced_id(subject)
        patient = self._patients.get(name, {})
        if name and name.startswith("#"):
            # A contained id means nothing outside its resource.
            patient = next((each for each in contained if each.get("id") == name[1:]), {})
            name = next((each.get("value") for each in patient.get("identifier", [])), None)
        else:
            name = patient.get("id", name)
        people = [patient, *patient.get("contact", []), *contained, *self._others]
        references = (subject, resource.get("authenticator") or {}, *resource.get("author", []))
        addresses = [each for person in people for each in _listed(person.get("address"))]
        record = {
            "name": [
                *(each for person in people for each in _names(person)),
                *(each.get("display") for each in references),
            ],
            "mrn": [each.get("value") for person in people for each in person.get("identifier", [])],
            "phone": [each.get("value") for person in people for each in person.get("telecom", [])],
            "address": [part for each in addresses for part in (each.get("text"), *each.get("line", []))],
            "hospital_name": [(resource.get("custodian") or {}).get("display"), *(each.get("name") for each in people)],
        }
        # All the dates of a resource move together, even where it names no patient.
        name = name or xxhash.xxh3_128_hexdigest(ascii(resource).encode())
        return Document("", "", source, {"patient_id": name}, record=record)


def _names(person: Json) -> Iterator[str | None]:
    for name in _listed(person.get("name")):
        family, given = name.get("family", ""), name.get("given", [])
        yield from (name.get("text"), family + "".join(given), " ".join([*given, family]), family, *given)


def _listed(value: Any) -> list[Json]:
    """An element that one resource type repeats, another has once, and a third has as plain text."""
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict)]
