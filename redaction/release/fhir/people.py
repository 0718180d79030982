"""Collect the names, numbers and addresses in FHIR resources, so that they can be found in the notes."""

from collections.abc import Iterator
from typing import Any

import xxhash

from corpus.readers.formats.fhir import referenced_id
from redaction.identity import identity_type
from redaction.release.editing import Editor, Text

Json = dict[str, Any]

# The elements whose `display` is a person's name.
_PERSON_REFERENCES = (
    "subject",
    "patient",
    "authenticator",
    "author",
    "performer",
    "resultsInterpreter",
    "recorder",
    "requester",
)


class PeopleIndex:
    """The patients, practitioners and organisations in a Bundle. For any other resource it is empty."""

    def __init__(self, root: Json, file: Text) -> None:
        self._file = file
        # By every ID that a reference may use.
        self._patients: dict[str | None, Json] = {}
        self._providers: list[Json] = []
        # Patients by their identifiers, such as their record numbers.
        self._identified: dict[str | None, Json] = {}
        for entry in root.get("entry", []) if root["resourceType"] == "Bundle" else []:
            resource = entry.get("resource") or {}
            if resource.get("resourceType") in ("Practitioner", "Organization"):
                self._providers.append(resource)
            elif resource.get("resourceType") == "Patient":
                url_id = referenced_id({"reference": entry.get("fullUrl", "")})
                for patient_id in filter(None, (resource.get("id"), url_id)):
                    self._patients[patient_id] = resource
                self._identified |= dict.fromkeys(_identifiers(resource), resource)

    def record(self, resource: Json, source: str) -> Text:
        """Describe the patient and the known PHI for all texts in `resource`."""
        patient, patient_id = self._find_patient(resource)
        people = [patient, *patient.get("contact", []), *resource.get("contained", []), *self._providers]
        # All the dates of a resource are shifted together, even if it names no patient.
        patient_id = patient_id or xxhash.xxh3_128_hexdigest(ascii(resource).encode())
        # In a bulk export, a note in another file may refer to the patient by any of these.
        scopes = tuple(f"id {alias}" for alias in dict.fromkeys([patient_id, *_identifiers(patient)]))
        metadata = {"patient_id": patient_id}
        known_phi = _known_phi(resource, people)
        return Text(
            "",
            "",
            source,
            metadata,
            record=known_phi,
            scopes=scopes,
            adds_to=self._file.scopes[:1],
            is_big5=self._file.is_big5,
        )

    def learn(self, resource: Json, record: Text, editor: Editor) -> None:
        """Tell the editor of the people that a resource names, so that they are hidden in other resources too."""
        is_person = resource["resourceType"] in ("Patient", "RelatedPerson", "Person", "Practitioner", "Organization")
        people = [resource, *resource.get("contact", [])] if is_person else []
        for field, values in _known_phi(resource, people).items():
            for value in values:
                if isinstance(value, str) and (phi_type := identity_type(field)):
                    editor.learn(record.with_text(value), phi_type)

    def _find_patient(self, resource: Json) -> tuple[Json, str | None]:
        """Return the Patient that is the subject of `resource` (empty if it is not included), and the patient's ID."""
        if resource["resourceType"] == "Patient":
            return resource, resource.get("id")
        subject_id = referenced_id(resource.get("subject") or resource.get("patient") or {})
        if not (subject_id and subject_id.startswith("#")):
            patient = self._patients.get(subject_id, {})
            return patient or self._identified.get(subject_id, {}), patient.get("id", subject_id)
        # The ID of a contained resource means nothing outside its container, so its first identifier is used.
        matches = (contained for contained in resource.get("contained", []) if contained.get("id") == subject_id[1:])
        patient = next(matches, {})
        return patient, next(iter(_identifiers(patient)), None)


def _identifiers(resource: Json) -> list[str]:
    return [identifier["value"] for identifier in _as_objects(resource.get("identifier")) if identifier.get("value")]


def _known_phi(resource: Json, people: list[Json]) -> Json:
    """Return a record with the field names that the gazetteer knows. Its lists may hold None."""
    references = [reference for key in _PERSON_REFERENCES for reference in _as_objects(resource.get(key))]
    participants = _as_objects(resource.get("participant"))
    references += [
        reference for participant in participants for reference in _as_objects(participant.get("individual"))
    ]
    references += [note.get("authorReference") or {} for note in _as_objects(resource.get("note"))]
    names = [name for person in people for name in _name_variants(person)]
    names += [reference.get("display") for reference in references]
    names += [note.get("authorString") for note in _as_objects(resource.get("note"))]
    addresses = [address for person in people for address in _as_objects(person.get("address"))]
    custodian = resource.get("custodian") or {}
    return {
        "name": names,
        "mrn": [identifier for person in people for identifier in _identifiers(person)],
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
