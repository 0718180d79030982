"""FHIR resources with made-up PHI in every element that can hold it."""

import base64

# No output may contain any of these.
PHI = ("阿禾", "13812345678", "pat-4711", "MRN-99", "2020-01-15", "mercy", "Okafor")


def attachment(text, content_type="text/plain", encoding="utf-8", **elements):
    """An item of `DocumentReference.content`."""
    data = base64.b64encode(text.encode(encoding)).decode()
    return {"attachment": {"contentType": content_type, "data": data} | elements}


def attached_texts(resource):
    return [base64.b64decode(content["attachment"]["data"]).decode() for content in resource["content"]]


def document(text="阿禾电话13812345678", **elements):
    """A DocumentReference with `text` as plain text and as HTML. `elements` replace or add to its own."""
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
            attachment(text, "text/plain; charset=gbk", "gbk", url="http://mercy.example"),
            attachment(f"<p>{text}</p>", "text/html", title="阿禾"),
        ],
        "context": {"encounter": [{"reference": "Encounter/MRN-99"}], "period": {"start": "2020-01-15"}},
    } | elements


def bundle(*entries, bundle_type="batch"):
    return {"resourceType": "Bundle", "type": bundle_type, "entry": list(entries)}


def leaked_phi(text):
    return [value for value in PHI if value in text]
