"""Collect the names, numbers and addresses in FHIR resources, so that the gazetteer can find them in the notes."""

from collections.abc import Iterator
from typing import Any

import xxhash

from corpus.document import Document
from corpus.readers.formats.fhir import referenced_id

Json = dict[str, Any]


class PeopleIndex:
    """The patients, practitioners and organisations in a Bundle. For any other resource it is empty."""

    def __init__(self, root: Json) -> None:
        # By every ID that a reference may use.
        self._patients: dict[str | None, Json] = {}
        self._providers: list[Json] = []
        for entry in root.get("entry", []):
            resource = entry.get("resource") or {}
            if resource.get("resourceType") in ("Practitioner", "Organization"):
                self._providers.append(resource)
            elif resource.get("resourceType") == "Patient":
                url_id = referenced_id({"reference": entry.get("fullUrl", "")})
                for patient_id in filter(None, (resource.get("id"), url_id)):
                    self._patients[patient_id] = resource

    def note_template(self, resource: Json, source: str) -> Document:
        """Return a note without text, which holds the patient ID and the known PHI for all texts in `resource`."""
        patient, patient_id = self._find_patient(resource)
        people = [patient, *patient.get("contact", []), *resource.get("contained", []), *self._providers]
        record = _known_phi(resource, people)
        # All the dates of a resource are shifted together, even if it names no patient.
        patient_id = patient_id or xxhash.xxh3_128_hexdigest(ascii(resource).encode())
        return Document("", "", source, {"patient_id": patient_id}, record=record)

    def _find_patient(self, resource: Json) -> tuple[Json, str | None]:
        """Return the Patient that is the subject of `resource` (empty if it is not included), and the patient's ID."""
        subject_id = referenced_id(resource.get("subject") or {})
        if not (subject_id and subject_id.startswith("#")):
            patient = self._patients.get(subject_id, {})
            return patient, patient.get("id", subject_id)
        # The ID of a contained resource means nothing outside its container, so its first identifier is used.
        matches = (contained for contained in resource.get("contained", []) if contained.get("id") == subject_id[1:])
        patient = next(matches, {})
        identifier_values = (identifier.get("value") for identifier in patient.get("identifier", []))
        return patient, next(identifier_values, None)


def _known_phi(resource: Json, people: list[Json]) -> Json:
    """Return a record with the field names that the gazetteer knows. Its lists may hold None."""
    references = [resource.get("subject") or {}, resource.get("authenticator") or {}, *resource.get("author", [])]
    names = [name for person in people for name in _name_variants(person)]
    names += [reference.get("display") for reference in references]
    addresses = [address for person in people for address in _as_objects(person.get("address"))]
    custodian = resource.get("custodian") or {}
    return {
        "name": names,
        "mrn": [identifier.get("value") for person in people for identifier in person.get("identifier", [])],
        "phone": [telecom.get("value") for person in people for telecom in person.get("telecom", [])],
        "address": [line for address in addresses for line in (address.get("text"), *address.get("line", []))],
        # Only the name of an Organization is a plain string.
        "hospital_name": [custodian.get("display"), *(person.get("name") for person in people)],
    }


def _name_variants(person: Json) -> Iterator[str | None]:
    """Yield each name as written, in Chinese order, in Western order, and part by part."""
    for name in _as_objects(person.get("name")):
        family = name.get("family", "")
        given = name.get("given", [])
        yield name.get("text")
        yield family + "".join(given)
        yield " ".join([*given, family])
        yield family
        yield from given


def _as_objects(element: Any) -> list[Json]:
    """Return the JSON objects in an element. Depending on the resource type it is a list, one object or a string."""
    items = element if isinstance(element, list) else [element]
    return [item for item in items if isinstance(item, dict)]
