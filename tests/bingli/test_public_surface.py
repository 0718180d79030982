"""A program written against a release must keep working. `released_surface.json` describes release 9c3106c."""

import json
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

import bingli
from tests.support.surface import describe_surface

RELEASED = json.loads(Path(__file__).with_name("released_surface.json").read_text(encoding="utf-8"))
PHONE = "13800000000"
PATIENT = {"resourceType": "Patient", "telecom": [{"system": "phone", "value": PHONE}]}


@pytest.fixture(scope="module")
def surface():
    return describe_surface()


@pytest.mark.parametrize("name", RELEASED)
def test_every_released_call_is_still_valid(surface, name):
    current = surface[name]
    for parameter, released in RELEASED[name].items():
        now = current[parameter]
        assert released.get("required") or not now.get("required"), parameter
        if parameter.endswith("detectors"):
            # Plug-ins add to these choices, so a validator checks them, and the type does not list them.
            assert bingli.FitSettings(detectors=released["choices"]).detectors == sorted(released["choices"])
        else:
            assert set(released.get("choices", ())) <= set(now.get("choices", ())), parameter
        for key in released.keys() & {"position", "default"}:
            assert now.get(key) == released[key], parameter
    added = current.keys() - RELEASED[name].keys()
    required = [parameter for parameter in added if current[parameter].get("required")]
    # A new section may have required keys, because no released recipe has that section.
    assert not [parameter for parameter in required if parameter.rpartition(".")[0] not in added]


def test_a_tagger_still_lists_its_types():
    assert "PERSON" in bingli.Tagger.load(Path(__file__).parents[1] / "formats/v1/tagger").types


@pytest.fixture(scope="module")
def service():
    command = [sys.executable, "-m", "bingli", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().strip()
            with httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
                yield client
        finally:
            process.kill()


def test_the_released_routes_still_answer(service):
    assert service.get("/health").json() == {"status": "ok"}
    assert service.get("/fhir/metadata").json()["resourceType"] == "CapabilityStatement"
    reply = service.post("/redact", json={"text": f"电话{PHONE}"}).json()
    assert reply.keys() >= {"text", "spans"} and PHONE not in reply["text"]
    for prefix in ("/fhir", "/fhir/Patient", "", "/Patient"):
        response = service.post(f"{prefix}/$de-identify", json=PATIENT)
        assert response.json()["resourceType"] == "Patient" and PHONE not in response.text
