import base64
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from fhir.resources.R4B.bundle import Bundle
from fhir.resources.R4B.capabilitystatement import CapabilityStatement
from fhir.resources.R4B.documentreference import DocumentReference
from fhir.resources.R4B.operationoutcome import OperationOutcome

import bingli

TOKEN = "a-token-for-these-tests"
OPERATION = "/fhir/$de-identify"
SECRETS = ("阿禾", "13812345678", "pat-4711", "MRN-99", "2020-01-15", "mercy", "Okafor")


def encoded(text, encoding="utf-8"):
    return base64.b64encode(text.encode(encoding)).decode()


def document(text="阿禾电话13812345678", **changes):
    return {
        "resourceType": "DocumentReference",
        "id": "pat-4711-1",
        "meta": {"source": "http://mercy.example"},
        "status": "current",
        "text": {"status": "generated", "div": '<div xmlns="http://www.w3.org/1999/xhtml"><b>阿禾</b> a&lt;b</div>'},
        "extension": [{"url": "http://mercy.example/x", "valueString": "阿禾"}],
        "identifier": [{"system": "http://mercy.example", "value": "MRN-99"}],
        "type": {"coding": [{"system": "http://loinc.org", "code": "11506-3"}]},
        "subject": {"reference": "http://mercy.example/Patient/pat-4711", "display": "阿禾"},
        "author": [{"display": "Okafor"}],
        "date": "2020-01-15T08:30:00+08:00",
        "description": "Okafor saw 阿禾",
        "content": [
            {
                "attachment": {
                    "contentType": "text/plain; charset=gbk",
                    "data": encoded(text, "gbk"),
                    "url": "http://mercy.example",
                }
            },
            {"attachment": {"contentType": "text/html", "data": encoded(f"<p>{text}</p>"), "title": "阿禾"}},
        ],
        "context": {"encounter": [{"reference": "Encounter/MRN-99"}], "period": {"start": "2020-01-15"}},
    } | changes


def attached(resource):
    return [base64.b64decode(each["attachment"]["data"]).decode() for each in resource["content"]]


def start(tmp_path_factory, *flags, token=""):
    folder = tmp_path_factory.mktemp("server")
    command = [sys.executable, "-m", "bingli", "serve", "--port", "0", "--log", folder / "log", *flags]
    with (
        (folder / "stderr").open("w") as errors,
        subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=errors, text=True, env=os.environ | {"BINGLI_TOKEN": token}
        ) as server,
    ):
        try:
            with httpx.Client(base_url=server.stdout.readline().strip(), trust_env=False, timeout=60) as client:
                client.folder = folder
                yield client
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    yield from start(tmp_path_factory, "--max-bytes", "20000")


@pytest.fixture(scope="module")
def guarded(tmp_path_factory, key_file):
    yield from start(tmp_path_factory, "--mode", "surrogate", "--key-file", key_file, token=TOKEN)


def test_plain_text_and_json(client):
    assert client.get("/health").json() == {"status": "ok"} and client.base_url.host == "127.0.0.1"
    assert client.post("/redact", content="电话13812345678".encode("gbk")).text == "电话[CONTACT]"
    reply = client.post("/redact", json={"text": "阿禾好转", "name": "阿禾"}).json()
    assert reply["text"] == "[PERSON]好转" and reply["spans"][0]["votes"] == {"gazetteer": 1}
    assert "Names in running text will be missed" in (client.folder / "stderr").read_text()
    CapabilityStatement.model_validate(client.get("/fhir/metadata").json())


def test_a_document_keeps_nothing_that_identifies(client):
    reply = client.post("/fhir/DocumentReference/$de-identify", json=document())
    DocumentReference.model_validate(reply.json())
    assert attached(reply.json()) == ["[PERSON]电话[CONTACT]", "<p>[PERSON]电话[CONTACT]</p>"]
    assert "[PERSON] a&lt;b" in reply.json()["text"]["div"] and "11506-3" in reply.text
    logs = "".join(path.read_text() for path in client.folder.iterdir())
    assert "CONTACT" in logs and not any(secret in reply.text + logs for secret in SECRETS)


def test_a_bundles_references_still_resolve_and_its_dates_move_together(guarded):
    address = "urn:uuid:0b6e1a52-0000-4000-8000-000000000001"
    patient = {"resourceType": "Patient", "id": "pat-4711", "name": [{"text": "阿禾"}], "birthDate": "1970-01-01"}
    note = document("阿禾于2020-01-15入院", subject={"reference": address})
    entries = [{"fullUrl": address, "resource": patient}, {"resource": note}]
    wrapped = {
        "resourceType": "Parameters",
        "parameter": [
            {"name": "resource", "resource": {"resourceType": "Bundle", "type": "collection", "entry": entries}}
        ],
    }
    reply = guarded.post(OPERATION, json=wrapped, headers={"Authorization": f"Bearer {TOKEN}"})
    Bundle.model_validate(reply.json())
    first, second = reply.json()["entry"]
    assert second["resource"]["subject"] == {"reference": first["fullUrl"]} and first["fullUrl"] != address
    assert second["resource"]["date"][:10] in attached(second["resource"])[0]
    assert not any(secret in reply.text + attached(second["resource"])[0] for secret in (*SECRETS, "1970"))


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (document(content=[{"attachment": {"contentType": "application/pdf", "data": encoded("阿禾")}}]), 422),
        (document(content=[{"attachment": {"url": "http://mercy.example/1"}}]), 422),
        (document(contained=[{"resourceType": "Observation", "valueString": "阿禾"}]), 422),
        ({"resourceType": "Bundle", "type": "batch", "entry": [{"resource": {"resourceType": "阿禾"}}]}, 422),
        (document(content=[{"attachment": {"data": "阿禾"}}]), 400),
        (document(status="阿禾"), 400),
        (document(description={"阿禾": 1}), 400),
        (["阿禾"], 400),
        (document("阿禾" * 9_000), 413),
    ],
    ids=lambda value: value if isinstance(value, int) else "",
)
def test_what_cannot_be_de_identified_is_refused_and_not_echoed(client, body, status):
    reply = client.post(OPERATION, json=body)
    OperationOutcome.model_validate(reply.json())
    assert reply.status_code == status and not any(secret in reply.text for secret in SECRETS)


def test_contained_patients_stay_apart(client):
    def entry(name):
        patient = {"resourceType": "Patient", "id": "p", "name": [{"text": name}]}
        return {"resource": document("阿禾与小满", subject={"reference": "#p"}, contained=[patient])}

    reply = client.post(
        OPERATION, json={"resourceType": "Bundle", "type": "batch", "entry": [entry("阿禾"), entry("小满")]}
    )
    assert [attached(each["resource"])[0] for each in reply.json()["entry"]] == ["[PERSON]与小满", "阿禾与[PERSON]"]


def test_the_token_and_the_address(client, guarded, cli, monkeypatch):
    assert guarded.get("/health").status_code == 200
    assert guarded.post("/redact", content="a", headers={"Authorization": "Bearer no"}).status_code == 401
    assert client.post("/redact", content="a", headers={"Host": "elsewhere.example"}).status_code == 403
    monkeypatch.delenv("BINGLI_TOKEN", raising=False)
    with monkeypatch.context() as patch:
        patch.setattr("socket.create_server", lambda *_, **__: pytest.fail("it tried to listen"))
        assert cli("serve", "--host", "192.0.2.1").refused("needs a token")
    assert cli("serve", "--port", client.base_url.port).refused("Cannot listen")


def test_2000_requests_from_16_clients_each_get_their_own_reply(client):
    def converse(number):
        with httpx.Client(base_url=client.base_url, trust_env=False, timeout=60) as own:
            for turn in range(125):
                mark = f"第{number}组第{turn}次"
                if turn % 5:
                    assert (
                        own.post("/redact", json={"text": f"{mark}电话13812345678"}).json()["text"]
                        == f"{mark}电话[CONTACT]"
                    )
                else:
                    reply = own.post(OPERATION, json=document(f"{mark}阿禾")).json()
                    assert attached(reply)[0] == f"{mark}[PERSON]" and DocumentReference.model_validate(reply)
        return turn + 1

    with ThreadPoolExecutor(16) as pool:
        assert sum(pool.map(converse, range(16))) == 2_000


def test_redact_takes_the_same_resources_from_a_file(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(document(), indent=1))
    redacted = json.loads(bingli.redact([tmp_path / "a.json"], tmp_path / "b.json").read_text())
    assert attached(redacted)[0] == "[PERSON]电话[CONTACT]" and DocumentReference.model_validate(redacted)
