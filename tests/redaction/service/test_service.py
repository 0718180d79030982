import asyncio
import json
import os
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import urlencode

import httpx
import pytest
import uvicorn
from fastapi.testclient import TestClient
from fhir.resources.R4B.bundle import Bundle
from fhir.resources.R4B.capabilitystatement import CapabilityStatement
from fhir.resources.R4B.documentreference import DocumentReference
from fhir.resources.R4B.operationoutcome import OperationOutcome

from corpus.document import Document
from redaction.service.app import RedactionService, make_app
from redaction.service.batching import BatchingEnsemble
from redaction.service.server import is_loopback
from tests.support.fhir import attached_texts, attachment, bundle, document, leaked_phi

TOKEN = "a-token-for-these-tests"
FORM = "application/x-www-form-urlencoded"
OPERATION = "/fhir/$de-identify"


def connect(url):
    return httpx.Client(base_url=url, trust_env=False, timeout=60)


@contextmanager
def running_server(folder, *flags, token=""):
    """Run `bingli serve` on a free loopback port, with its audit log and its standard error in `folder`."""
    command = [sys.executable, "-m", "bingli", "serve", "--port", "0", "--log", folder / "log", *flags]
    environment = os.environ | {"BINGLI_TOKEN": token}
    with (
        (folder / "stderr").open("w") as stderr,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr, text=True, env=environment) as server,
    ):
        try:
            with connect(server.stdout.readline().strip()) as client:
                yield client
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def log_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("server")


@pytest.fixture(scope="module")
def client(log_folder):
    """A client of a server that masks and needs no token."""
    with running_server(log_folder, "--max-bytes", "20000") as client:
        yield client


@pytest.fixture(scope="module")
def token_client(tmp_path_factory, key_file):
    """A client of a server that makes surrogates and needs TOKEN."""
    flags = ("--mode", "surrogate", "--key-file", key_file)
    with running_server(tmp_path_factory.mktemp("server"), *flags, token=TOKEN) as client:
        yield client


@pytest.fixture
def no_sockets(monkeypatch):
    monkeypatch.setattr("socket.create_server", lambda *_, **__: pytest.fail("the service tried to listen"))


@pytest.fixture
def started(monkeypatch):
    """Makes `serve` return where it would start to answer. The list gets its uvicorn configuration."""
    configs = []
    monkeypatch.setattr("uvicorn.Server.run", lambda server, _: configs.append(server.config))
    return configs


def test_plain_text_and_json(client, log_folder):
    assert client.base_url.host == "127.0.0.1"
    assert client.get("/health").json() == {"status": "ok"}
    assert client.post("/redact", content="电话13812345678".encode("gbk")).text == "电话[CONTACT]"
    result = client.post("/redact", json={"text": "阿禾好转", "name": "阿禾"}).json()
    assert result["text"] == "[PERSON]好转"
    assert result["spans"][0]["votes"] == {"gazetteer": 1}
    assert "Names in running text will be missed" in (log_folder / "stderr").read_text()
    CapabilityStatement.model_validate(client.get("/fhir/metadata").json())


def test_no_phi_of_a_document_reaches_the_response_or_the_logs(client, log_folder):
    response = client.post("/fhir/DocumentReference/$de-identify", json=document())
    DocumentReference.model_validate(response.json())
    assert attached_texts(response.json()) == ["[PERSON]电话[CONTACT]", "<p>[PERSON]电话[CONTACT]</p>"]
    assert "[PERSON] a&lt;b" in response.json()["text"]["div"]
    assert "11506-3" in response.text
    logs = "".join(path.read_text() for path in log_folder.iterdir())
    assert "CONTACT" in logs
    assert not leaked_phi(response.text + logs)


def test_a_bundles_references_still_resolve_and_its_dates_move_together(token_client):
    url = "urn:uuid:0b6e1a52-0000-4000-8000-000000000001"
    patient = {"resourceType": "Patient", "id": "pat-4711", "name": [{"text": "阿禾"}], "birthDate": "1970-01-01"}
    note = document("阿禾于2020-01-15入院", subject={"reference": url})
    resource = bundle({"fullUrl": url, "resource": patient}, {"resource": note}, bundle_type="collection")
    parameters = {"resourceType": "Parameters", "parameter": [{"name": "resource", "resource": resource}]}

    response = token_client.post(OPERATION, json=parameters, headers={"Authorization": f"Bearer {TOKEN}"})

    Bundle.model_validate(response.json())
    patient_entry, note_entry = response.json()["entry"]
    assert patient_entry["fullUrl"] != url
    assert note_entry["resource"]["subject"] == {"reference": patient_entry["fullUrl"]}
    note_text = attached_texts(note_entry["resource"])[0]
    assert note_entry["resource"]["date"][:10] in note_text
    assert not leaked_phi(response.text + note_text)
    assert "1970" not in response.text + note_text


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (document(content=[attachment("阿禾", "application/pdf")]), 422),
        (document(content=[{"attachment": {"url": "http://mercy.example/1"}}]), 422),
        ({"resourceType": "Immunization", "note": [{"text": "阿禾"}]}, 422),
        (bundle({"resource": {"resourceType": "阿禾"}}), 422),
        (document(content=[{"attachment": {"data": "阿禾"}}]), 400),
        (document(status="阿禾"), 400),
        (document(description={"阿禾": 1}), 400),
        (["阿禾"], 400),
        (document("阿禾" * 9_000), 413),
    ],
    ids=lambda value: value if isinstance(value, int) else "",
)
def test_what_cannot_be_de_identified_is_refused_and_not_echoed(client, body, status):
    response = client.post(OPERATION, json=body)
    OperationOutcome.model_validate(response.json())
    assert response.status_code == status
    assert not leaked_phi(response.text)


def test_contained_patients_with_the_same_id_are_not_confused(client):
    def entry(name):
        patient = {"resourceType": "Patient", "id": "p", "name": [{"text": name}]}
        return {"resource": document("阿禾与小满", subject={"reference": "#p"}, contained=[patient])}

    response = client.post(OPERATION, json=bundle(entry("阿禾"), entry("小满")))
    texts = [attached_texts(entry["resource"])[0] for entry in response.json()["entry"]]
    assert texts == ["[PERSON]与小满", "阿禾与[PERSON]"]


def test_without_a_token_only_loopback_host_names_are_accepted(client):
    assert client.post("/redact", content="a", headers={"Host": "elsewhere.example"}).status_code == 403


def test_a_port_in_use_is_reported(client, cli):
    assert cli("serve", "--port", client.base_url.port).refused("Cannot listen")


def test_2000_requests_from_16_clients_each_get_their_own_response(client):
    num_clients, requests_per_client = 16, 125

    def send_requests(client_number):
        with connect(client.base_url) as connection:
            for number in range(requests_per_client):
                marker = f"第{client_number}组第{number}次"
                if number % 5:
                    result = connection.post("/redact", json={"text": f"{marker}电话13812345678"}).json()
                    assert result["text"] == f"{marker}电话[CONTACT]"
                else:
                    result = connection.post(OPERATION, json=document(f"{marker}阿禾")).json()
                    DocumentReference.model_validate(result)
                    assert attached_texts(result)[0] == f"{marker}[PERSON]"
        return number + 1

    with ThreadPoolExecutor(num_clients) as pool:
        assert sum(pool.map(send_requests, range(num_clients))) == 2_000


@pytest.mark.parametrize("authorization", ["Bearer no", None, "Bearer", f"Bearer {TOKEN[:-1]}", f"Basic {TOKEN}"])
def test_every_route_but_health_needs_the_exact_token(token_client, authorization):
    headers = {"Authorization": authorization} if authorization else {}
    assert token_client.get("/health", headers=headers).status_code == 200
    assert token_client.post("/redact", content="a", headers=headers).status_code == 401
    assert token_client.post(OPERATION, json=document(), headers=headers).status_code == 401
    assert token_client.get("/fhir/metadata", headers=headers).status_code == 401


@pytest.mark.parametrize("token", ["", "only-15-letters"])
def test_a_host_that_is_not_loopback_needs_a_long_token(cli, monkeypatch, no_sockets, token):
    monkeypatch.setenv("BINGLI_TOKEN", token)
    assert cli("serve", "--host", "192.0.2.1").refused("needs a token")


def test_the_token_can_come_from_a_file(cli, tmp_path, started):
    (tmp_path / "token").write_text(TOKEN + "\n")
    assert cli("serve", "--port", 0, "--token-file", tmp_path / "token").code == 0
    client = TestClient(started[0].app, "http://localhost")
    assert client.post("/redact", content="a").status_code == 401
    assert client.post("/redact", content="a", headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 200


def test_there_is_no_access_log_and_the_audit_log_is_private(cli, tmp_path, started):
    assert cli("serve", "--port", 0, "--log", tmp_path / "log").code == 0
    assert not started[0].access_log
    assert (tmp_path / "log").stat().st_mode & 0o777 == 0o600


def test_a_response_must_not_be_cached(client):
    assert client.post("/redact", content="a").headers["Cache-Control"] == "no-store"


def test_a_body_of_the_wrong_type_is_refused(client):
    assert client.post("/redact", content="a", headers={"Content-Type": "application/pdf"}).status_code == 415
    assert client.post("/fhir/Bundle/$de-identify", json=document()).status_code == 400


def test_an_internal_error_does_not_quote_the_note(masker, monkeypatch, capfd):
    def fail(notes):
        raise RuntimeError(notes[0].text)

    monkeypatch.setattr(masker.ensemble, "find", fail)
    app = make_app(RedactionService(masker, log=None), token=None, max_bytes=1_000, is_loopback=is_loopback)
    response = TestClient(app, "http://localhost").post("/redact", content="Okafor")
    stderr = capfd.readouterr().err
    assert response.status_code == 500
    assert "RuntimeError" in stderr
    assert not leaked_phi(response.text + stderr)


@pytest.mark.parametrize(
    ("content_type", "body", "expected"),
    [
        (FORM, urlencode({"name": "阿禾", "text": "阿禾 电话13812345678"}), "[PERSON] 电话[CONTACT]"),
        (FORM, urlencode({"text": "姓名：王小芳，头痛三天"}, encoding="gbk"), "姓名：[PERSON]，头痛三天"),
        (FORM, "a+b=1&电话13812345678", "a+b=1&电话[CONTACT]"),
        (FORM, json.dumps({"text": "姓名：王芳"}, indent=1), '{"text":"姓名：[PERSON]"'),
        ("text/plain", json.dumps({"name": "阿禾", "note": "阿禾"}), '{"name": "[PERSON]", "note": "[PERSON]"}'),
    ],
)
def test_forms_and_json_are_decoded_whatever_they_are_sent_as(client, content_type, body, expected):
    assert client.post("/redact", content=body, headers={"Content-Type": content_type}).text.startswith(expected)


def test_a_header_says_what_was_withheld(client):
    response = client.post(OPERATION, json=bundle({"resource": {"resourceType": "Claim", "payee": "阿禾"}}))
    assert (response.status_code, response.headers["Bingli-Withheld"]) == (200, "FHIR resources=1")


def test_a_result_with_a_leak_is_not_returned(masker, monkeypatch):
    monkeypatch.setattr("redaction.service.app._edit_note", lambda _, note: note.text)
    app = make_app(RedactionService(masker, log=None), token=None, max_bytes=1_000, is_loopback=is_loopback)
    response = TestClient(app, "http://localhost").post("/redact", content="13812345678")
    assert response.status_code == 422
    assert not leaked_phi(response.text)


@pytest.mark.parametrize(
    "sent",
    [b"", b"POST /redact HTTP/1.1\r\n", b"POST /redact HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\na"],
)
def test_a_request_that_never_ends_is_closed(cli, started, monkeypatch, sent):
    monkeypatch.setattr("redaction.service.parsing.TIMEOUT_SECONDS", 0.1)
    assert cli("serve", "--port", 0).code == 0

    async def send_and_wait():
        server = uvicorn.Server(started[0])
        with socket.create_server(("127.0.0.1", 0)) as listener:
            serving = asyncio.create_task(server.serve([listener]))
            reader, writer = await asyncio.open_connection(*listener.getsockname())
            writer.write(sent)
            try:
                return await asyncio.wait_for(reader.read(), 10)
            finally:
                writer.close()
                server.should_exit = True
                await serving

    assert asyncio.run(send_and_wait())[:12] == (b"HTTP/1.1 408" if sent.endswith(b"a") else b"")


def test_waiting_requests_share_one_batch_and_one_failure_stays_its_own(masker, monkeypatch):
    find, batches, all_are_waiting = masker.ensemble.find, [], threading.Event()

    def slow_find(notes):
        batches.append([note.text for note in notes])
        all_are_waiting.wait()
        if "bad" in batches[-1]:
            raise RuntimeError
        return find(notes)

    monkeypatch.setattr(masker.ensemble, "find", slow_find)
    ensemble = BatchingEnsemble(masker.ensemble)
    texts = ["first", "电话13800000000", "bad", "头痛"]
    with ThreadPoolExecutor(len(texts)) as threads:
        results = []
        for number, text in enumerate(texts):
            results.append(threads.submit(ensemble.find, [Document("", text)]))
            while not batches or len(ensemble._waiting) < number:
                time.sleep(0.001)
        all_are_waiting.set()
    assert batches[:2] == [texts[:1], texts[1:]]
    assert [bool(result.exception()) for result in results] == [False, False, True, False]
    assert results[1].result()[0]["rules"] and not results[3].result()[0]["rules"]
