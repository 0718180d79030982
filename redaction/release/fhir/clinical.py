"""The elements of each FHIR resource type that are released, and how each is cleaned."""

from collections.abc import Callable

from redaction.release.editing import WITHHELD
from redaction.release.fhir.datatypes import ABSENT, DataTypeCleaner, clean_elements, one_of
from redaction.release.fhir.people import Json

_WITHHELD_CONCEPT = {"text": WITHHELD}
_DOCUMENT_STATUS = one_of("preliminary final amended entered-in-error")
_RESULT_STATUS = one_of(
    "registered partial preliminary final amended corrected appended cancelled entered-in-error unknown"
)
_ENCOUNTER_STATUS = one_of("planned arrived triaged in-progress onleave finished cancelled entered-in-error unknown")


def _patient(patient: Json, _: DataTypeCleaner) -> Json:
    return clean_elements(patient, gender=one_of("male female other unknown"))


def _practitioner(*_: object) -> Json:
    return {}


def _organization(organization: Json, _: DataTypeCleaner) -> Json:
    # An organisation must have a name or an identifier.
    has_identifier = any(identifier.get("value") for identifier in organization.get("identifier", []))
    return {} if has_identifier else {"name": "[HOSPITAL]"}


def _document_reference(document: Json, cleaner: DataTypeCleaner) -> Json:
    def clean_relation(relation: Json) -> Json:
        code = one_of("replaces transforms signs appends")
        cleaned = clean_elements(relation, code=code, target=cleaner.clean_reference)
        return cleaned if len(cleaned) == 2 else {}

    def clean_content(content: Json) -> Json:
        attachment = cleaner.clean_attachment(content["attachment"])
        return {"attachment": attachment} | clean_elements(content, format=cleaner.clean_coding)

    def clean_context(context: Json) -> Json:
        references = dict.fromkeys(("encounter", "sourcePatientInfo", "related"), cleaner.clean_reference)
        concepts = dict.fromkeys(("event", "facilityType", "practiceSetting"), cleaner.clean_concept)
        return clean_elements(context, **references, **concepts, period=cleaner.clean_period)

    if not document.get("content"):
        raise KeyError("content")
    status = one_of("current superseded entered-in-error")(document["status"])
    return {"status": status} | clean_elements(
        document,
        text=cleaner.clean_narrative,
        masterIdentifier=cleaner.clean_identifier,
        docStatus=_DOCUMENT_STATUS,
        **dict.fromkeys(("type", "category", "securityLabel"), cleaner.clean_concept),
        **dict.fromkeys(("subject", "author", "authenticator", "custodian"), cleaner.clean_reference),
        date=cleaner.clean_date,
        description=cleaner.clean_text,
        relatesTo=clean_relation,
        content=clean_content,
        context=clean_context,
    )


def _encounter(encounter: Json, cleaner: DataTypeCleaner) -> Json:
    unknown_class = {"system": "http://terminology.hl7.org/CodeSystem/v3-NullFlavor", "code": "UNK"}
    return {"status": _ENCOUNTER_STATUS(encounter["status"]), "class": unknown_class} | clean_elements(
        encounter,
        **{"class": cleaner.clean_coding},
        **dict.fromkeys(("type", "serviceType", "priority", "reasonCode"), cleaner.clean_concept),
        **dict.fromkeys(("subject", "serviceProvider", "partOf"), cleaner.clean_reference),
        period=cleaner.clean_period,
    )


def _observation(observation: Json, cleaner: DataTypeCleaner) -> Json:
    def clean_range(limits: Json) -> Json:
        return clean_elements(limits, low=cleaner.clean_quantity, high=cleaner.clean_quantity, text=cleaner.clean_text)

    def clean_result(result: Json) -> Json:
        cleaner.learn_answer(result)
        return {"code": _WITHHELD_CONCEPT} | clean_elements(
            result,
            **dict.fromkeys(("code", "valueCodeableConcept", "interpretation"), cleaner.clean_concept),
            valueQuantity=cleaner.clean_quantity,
            valueString=cleaner.clean_text,
            valueBoolean=lambda value: value if isinstance(value, bool) else None,
            valueInteger=cleaner.clean_number,
            valueDateTime=cleaner.clean_date,
            referenceRange=clean_range,
        )

    others = clean_elements(
        observation,
        **dict.fromkeys(("category", "bodySite", "method"), cleaner.clean_concept),
        **dict.fromkeys(("performer", "hasMember"), cleaner.clean_reference),
        note=cleaner.clean_annotation,
        component=clean_result,
    )
    return _event(observation, cleaner) | clean_result(observation) | others


def _diagnostic_report(report: Json, cleaner: DataTypeCleaner) -> Json:
    others = clean_elements(
        report,
        **dict.fromkeys(("category", "code", "conclusionCode"), cleaner.clean_concept),
        **dict.fromkeys(("performer", "resultsInterpreter", "result"), cleaner.clean_reference),
        conclusion=cleaner.clean_text,
        presentedForm=cleaner.clean_attachment,
    )
    return _event(report, cleaner) | {"code": _WITHHELD_CONCEPT} | others


def _event(resource: Json, cleaner: DataTypeCleaner) -> Json:
    """Clean the elements that an Observation and a DiagnosticReport have in common."""
    return {"status": _RESULT_STATUS(resource["status"])} | clean_elements(
        resource,
        text=cleaner.clean_narrative,
        **dict.fromkeys(("subject", "encounter"), cleaner.clean_reference),
        **dict.fromkeys(("effectiveDateTime", "effectiveInstant", "issued"), cleaner.clean_date),
        effectivePeriod=cleaner.clean_period,
    )


def _condition(condition: Json, cleaner: DataTypeCleaner) -> Json:
    concepts = ("clinicalStatus", "verificationStatus", "category", "severity", "code", "bodySite")
    return {"subject": {"display": "[PERSON]"}} | clean_elements(
        condition,
        text=cleaner.clean_narrative,
        **dict.fromkeys(concepts, cleaner.clean_concept),
        **dict.fromkeys(("subject", "encounter"), cleaner.clean_reference),
        **dict.fromkeys(("onsetDateTime", "abatementDateTime", "recordedDate"), cleaner.clean_date),
        note=cleaner.clean_annotation,
    )


def _composition(composition: Json, cleaner: DataTypeCleaner) -> Json:
    def clean_section(section: Json) -> Json:
        cleaned = clean_elements(
            section,
            title=cleaner.clean_text,
            code=cleaner.clean_concept,
            text=cleaner.clean_narrative,
            entry=cleaner.clean_reference,
            section=clean_section,
        )
        # A section must have text, entries or sections.
        return cleaned if cleaned.keys() & {"text", "entry", "section"} else {}

    required = {"type": _WITHHELD_CONCEPT, "author": [{"display": "[PERSON]"}], "title": WITHHELD}
    cleaned = clean_elements(
        composition,
        text=cleaner.clean_narrative,
        **dict.fromkeys(("type", "category"), cleaner.clean_concept),
        **dict.fromkeys(("subject", "encounter", "author", "custodian"), cleaner.clean_reference),
        date=cleaner.clean_date,
        title=cleaner.clean_text,
        section=clean_section,
    )
    missing_date = {} if "date" in cleaned else {"_date": ABSENT}
    return {"status": _DOCUMENT_STATUS(composition["status"])} | required | missing_date | cleaned


# Any other type is withheld.
CLEANERS: dict[str, Callable[[Json, DataTypeCleaner], Json]] = {
    "Patient": _patient,
    "Practitioner": _practitioner,
    "Organization": _organization,
    "DocumentReference": _document_reference,
    "Encounter": _encounter,
    "Observation": _observation,
    "DiagnosticReport": _diagnostic_report,
    "Condition": _condition,
    "Composition": _composition,
}
