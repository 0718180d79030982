"""De-identify FHIR R4 resources.

The result is built from an allow-list of elements, so an element that is not named here never reaches the output.
"""

from collections.abc import Callable

from redaction.release.editing import Editor
from redaction.release.fhir.datatypes import DataTypeCleaner, UnsupportedResourceError, clean_elements
from redaction.release.fhir.people import Json, PeopleIndex
from runkit.errors import UserError

_SUPPORTED_TYPES = ("Bundle", "DocumentReference", "Patient", "Practitioner", "Organization")


def _one_of(codes: str) -> Callable[[str], str]:
    """Make a cleaner that accepts only these space-separated codes. Any other value could be PHI."""
    allowed = codes.split()

    def check(code: str) -> str:
        if code not in allowed:
            raise ValueError("unknown code")
        return code

    return check


_check_status = _one_of("current superseded entered-in-error")
_check_doc_status = _one_of("preliminary final amended entered-in-error")
_check_relation = _one_of("replaces transforms signs appends")
_check_gender = _one_of("male female other unknown")
_check_method = _one_of("GET HEAD POST PUT DELETE PATCH")
_check_bundle_type = _one_of(
    "document message transaction transaction-response batch batch-response history searchset collection"
)


def deidentify_resource(resource: Json, editor: Editor, source: str) -> Json:
    """Return a de-identified copy of a resource. `source` names it in error messages, which never quote it.

    Raises:
        UnsupportedResourceError: If the resource is valid, but has a part that cannot be de-identified.
        UserError: If the resource is malformed.
    """
    try:
        return _clean_resource(resource, editor, PeopleIndex(resource), source)
    except (AttributeError, TypeError, LookupError, ValueError, RecursionError) as error:
        raise UserError(f"{source}: the resource does not have a valid FHIR structure. Correct it.") from error


def _clean_resource(resource: Json, editor: Editor, people: PeopleIndex, source: str) -> Json:
    resource_type = resource["resourceType"]
    if resource_type not in _SUPPORTED_TYPES or resource.get("modifierExtension"):
        raise UnsupportedResourceError(
            f"{source}: only DocumentReference, Bundle, Patient, Practitioner and Organization resources without "
            "modifier extensions can be de-identified. Remove the others."
        )
    # Each resource has its own cleaner, because the resources of a Bundle may be about different patients.
    cleaner = DataTypeCleaner(editor, people.note_template(resource, source))

    def clean_nested(nested: Json) -> Json:
        return _clean_resource(nested, editor, people, source)

    cleaned = {"resourceType": resource_type}
    cleaned |= clean_elements(
        resource, id=cleaner.clean_id, identifier=cleaner.clean_identifier, contained=clean_nested
    )
    if resource_type == "Bundle":
        cleaned |= _clean_bundle(resource, cleaner, clean_nested)
    elif resource_type == "DocumentReference":
        cleaned |= _clean_document_reference(resource, cleaner)
    elif resource_type == "Patient":
        cleaned |= clean_elements(resource, gender=_check_gender)
    return cleaned


def _clean_bundle(bundle: Json, cleaner: DataTypeCleaner, clean_nested: Callable[[Json], Json]) -> Json:
    def clean_entry(entry: Json) -> Json:
        cleaned = clean_elements(entry, fullUrl=cleaner.clean_full_url, resource=clean_nested)
        if request := entry.get("request"):
            # The URL is TYPE/ID, or TYPE with an optional query, which may hold PHI.
            has_id = "/" in request["url"].partition("?")[0]
            url = cleaner.clean_url(request["url"]) if has_id else None
            cleaned["request"] = {
                "method": _check_method(request["method"]),
                "url": url or cleaned["resource"]["resourceType"],
            }
        return cleaned

    bundle_type = _check_bundle_type(bundle["type"])
    return {"type": bundle_type} | clean_elements(bundle, timestamp=cleaner.clean_date, entry=clean_entry)


def _clean_document_reference(document: Json, cleaner: DataTypeCleaner) -> Json:
    def clean_relation(relation: Json) -> Json:
        return clean_elements(relation, code=_check_relation, target=cleaner.clean_reference)

    def clean_content(content: Json) -> Json:
        attachment = cleaner.clean_attachment(content["attachment"])
        return {"attachment": attachment} | clean_elements(content, format=cleaner.clean_coding)

    def clean_context(context: Json) -> Json:
        return clean_elements(
            context,
            encounter=cleaner.clean_reference,
            sourcePatientInfo=cleaner.clean_reference,
            related=cleaner.clean_reference,
            event=cleaner.clean_concept,
            facilityType=cleaner.clean_concept,
            practiceSetting=cleaner.clean_concept,
            period=cleaner.clean_period,
        )

    if not document.get("content"):
        raise KeyError("content")
    status = _check_status(document["status"])
    return {"status": status} | clean_elements(
        document,
        text=cleaner.clean_narrative,
        masterIdentifier=cleaner.clean_identifier,
        docStatus=_check_doc_status,
        type=cleaner.clean_concept,
        category=cleaner.clean_concept,
        securityLabel=cleaner.clean_concept,
        subject=cleaner.clean_reference,
        author=cleaner.clean_reference,
        authenticator=cleaner.clean_reference,
        custodian=cleaner.clean_reference,
        date=cleaner.clean_date,
        description=cleaner.clean_text,
        relatesTo=clean_relation,
        content=clean_content,
        context=clean_context,
    )
