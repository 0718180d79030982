import json

import pytest
from fhir.resources.R4B.bundle import Bundle
from fhir.resources.R4B.documentreference import DocumentReference

import bingli
from redaction.release.editing import Text
from redaction.release.fhir.datatypes import UnsupportedResourceError
from redaction.release.fhir.resources import deidentify_resource
from redaction.release.passes import TwoPasses
from tests.support.fhir import attached_texts, attachment, bundle, document, leaked_phi
from tests.support.files import read_jsonl, write_jsonl


@pytest.fixture
def deidentify(masker):
    def run(resource):
        file = Text("", "", scopes=("file",))
        with TwoPasses(masker) as passes:
            return passes.run(lambda editor, _: deidentify_resource(resource, editor, "test", file, is_strict=True))

    return run


def test_redact_takes_a_resource_from_a_file(tmp_path):
    source = tmp_path / "a.json"
    source.write_text(json.dumps(document(), indent=1))
    redacted = json.loads(bingli.redact([source], tmp_path / "b.json").read_text())
    DocumentReference.model_validate(redacted)
    assert attached_texts(redacted)[0] == "[PERSON]电话[CONTACT]"


@pytest.mark.parametrize(
    "elements",
    [
        {"type": {"coding": [{"system": "http://mercy.example/codes", "code": "a"}]}},
        {"type": {"coding": [{"system": "http://loinc.org", "code": "阿禾"}]}},
        {"type": {"coding": [{"display": "阿禾的病历"}]}},
        {"category": [{"text": "阿禾的病历"}]},
        {"masterIdentifier": {"system": "http://mercy.example", "value": "MRN-99"}},
        {"custodian": {"reference": "http://mercy.example/Okafor/1"}},
        {"content": [attachment("fine", creation="2020-01-15")]},
        {"content": [attachment("fine", language="Okafor")]},
    ],
)
def test_phi_in_an_optional_element_is_removed(deidentify, elements):
    cleaned = deidentify(document(**elements))
    DocumentReference.model_validate(cleaned)
    assert not leaked_phi(json.dumps(cleaned, ensure_ascii=False))


def test_a_search_url_is_dropped(deidentify):
    assert "custodian" not in deidentify(document(custodian={"reference": "Organization/_search?name=mercy"}))


def test_the_urls_of_bundle_entries_hold_no_phi(deidentify):
    patient = {"resourceType": "Patient", "id": "pat-4711"}
    update = {
        "fullUrl": "http://mercy.example/Patient/pat-4711",
        "resource": patient,
        "request": {"method": "PUT", "url": "Patient/pat-4711"},
    }
    conditional_update = {"resource": patient, "request": {"method": "PUT", "url": "Patient?identifier=MRN-99"}}
    first, second = deidentify(bundle(update, conditional_update))["entry"]
    new_url = f"Patient/{first['resource']['id']}"
    assert not leaked_phi(new_url)
    assert first["fullUrl"] == f"http://example.org/fhir/{new_url}"
    assert first["request"]["url"] == new_url
    assert second["request"]["url"] == "Patient"


def test_the_people_of_a_bundle_are_found_in_its_notes(deidentify):
    patient = {
        "resourceType": "Patient",
        "id": "pat-4711",
        "name": [{"text": "小满"}],
        "identifier": [{"value": "qzkwvx"}],
    }
    practitioner = {"resourceType": "Practitioner", "name": [{"family": "Ebele"}]}
    note = document("小满 qzkwvx saw Ebele")
    cleaned = deidentify(bundle({"resource": patient}, {"resource": practitioner}, {"resource": note}))
    assert attached_texts(cleaned["entry"][2]["resource"])[0] == "[PERSON] [ID] saw [PERSON]"


@pytest.mark.parametrize(
    "elements",
    [
        {"modifierExtension": [{"url": "http://mercy.example/x", "valueBoolean": True}]},
        {"content": [attachment('<img src="data:image/png;base64,AAAA">', "text/html")]},
        {"content": [attachment("%PDF-1.7 labelled as text")]},
    ],
)
def test_content_that_cannot_be_checked_is_refused(deidentify, elements):
    with pytest.raises(UnsupportedResourceError):
        deidentify(document(**elements))


def test_a_bulk_export_hides_the_names_of_its_patients_in_its_notes(cli, tmp_path):
    export = tmp_path / "export"
    export.mkdir()
    patient = {"resourceType": "Patient", "id": "a", "identifier": [{"value": "7"}], "name": [{"text": "小满"}]}
    references = ({"reference": "Patient/a"}, {"identifier": {"value": "7"}}, {"reference": "Patient/b"})
    write_jsonl(export / "Patient.ndjson", [patient])
    write_jsonl(export / "DocumentReference.ndjson", [document("小满", subject=subject) for subject in references])
    write_jsonl(export / "Claim.ndjson", [{"resourceType": "Claim", "payee": "小满"}])

    assert "FHIR resources (1)" in cli("redact", export, "--out", tmp_path / "out").err

    notes = read_jsonl(tmp_path / "out/DocumentReference.ndjson")
    assert [attached_texts(note)[0] for note in notes] == ["[PERSON]", "[PERSON]", "小满"]
    assert not (tmp_path / "out/Claim.ndjson").read_text().strip()


def test_a_document_bundle_stays_valid_without_what_is_withheld(deidentify):
    composition = {"resourceType": "Composition", "status": "final", "date": "2020-01-15", "title": "小结"}
    result = {"resourceType": "Observation", "status": "final", "valueQuantity": {"value": 0, "unit": "U/L"}}
    report = {"resourceType": "DiagnosticReport", "status": "final", "conclusion": "肺炎"}
    report["presentedForm"] = [attachment("阿禾", "application/pdf")["attachment"]]
    note = document(
        relatesTo=[{"code": "appends", "target": {"display": "阿禾"}}],
        contained=[{"resourceType": "Practitioner", "id": "unused"}],
    )
    resources = (composition, result, report, note, {"resourceType": "Organization"}, {"resourceType": "Claim"})

    cleaned = deidentify(bundle(*({"resource": resource} for resource in resources), bundle_type="document"))

    Bundle.model_validate(cleaned)
    _, result, report, note, organization = (entry["resource"] for entry in cleaned["entry"])
    assert cleaned["identifier"].keys() == {"system", "value"} and "_timestamp" in cleaned
    assert result["valueQuantity"] == {"value": 0, "unit": "U/L"}
    assert (report["conclusion"], report["presentedForm"]) == ("肺炎", [{"title": "[WITHHELD]"}])
    assert not note.keys() & {"relatesTo", "contained"}
    assert organization["name"] == "[HOSPITAL]"


def test_a_history_keeps_its_responses(deidentify):
    entry = {"resource": document(), "request": {"method": "POST", "url": "a"}, "response": {"status": "201 Okafor"}}
    assert deidentify(bundle(entry, bundle_type="history"))["entry"][0]["response"] == {"status": "201"}
