"""PHI is found inside escapes, base64, RTF and mojibake, and what cannot be decoded is withheld."""

import base64
import json
import quopri
import random
import re
from urllib.parse import quote, unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redaction.release.decoding.escapes import DecodedText
from redaction.release.verification.readings import readings

NOTE = "姓名：柏雨桐，肺炎好转"
MASKED = "姓名：[PERSON]，肺炎好转"


def rtf(text, encoding="gbk"):
    escaped = re.sub(
        r"[^\x00-\x7f]", lambda match: "".join(f"\\'{byte:02x}" for byte in match[0].encode(encoding)), text
    )
    return r"{\rtf1\ansi\ansicpg936 " + escaped + r"\par}"


def escape_non_ascii(template):
    return lambda text: re.sub(r"[^\x00-\x7f]", lambda match: template.format(ord(match[0])), text)


WRAPPERS = {
    "decimal references": escape_non_ascii("&#{};"),
    "hexadecimal references": escape_non_ascii("&#x{:x};"),
    "references twice": escape_non_ascii("&amp;#{};"),
    "backslash": escape_non_ascii("\\u{:04x}"),
    "Excel": escape_non_ascii("_x{:04X}_"),
    "percent": lambda text: quote(text, safe="[]"),
    "percent GBK": lambda text: quote(text, safe="[]", encoding="gbk"),
    "quoted-printable": lambda text: quopri.encodestring(text.encode()).decode().replace("=\n", ""),
    "RTF": rtf,
    "RTF Unicode": lambda text: r"{\rtf1 " + escape_non_ascii("\\u{}?")(text) + "}",
    "base64": lambda text: base64.b64encode(text.encode()).decode(),
    "base64 GBK": lambda text: base64.b64encode(text.encode("gbk")).decode(),
    "hexadecimal": lambda text: "0x" + text.encode().hex(),
    "base64 of escapes": lambda text: base64.b64encode(quote(text, safe="[]").encode()).decode(),
}


def redact_value(redact, value, *flags):
    return json.loads(redact("a.jsonl", json.dumps({"text": "头痛", "other": value}), *flags))["other"]


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_wrapped_text_is_redacted_and_stays_wrapped(redact, wrapper):
    wrap = WRAPPERS[wrapper]
    assert redact_value(redact, wrap(NOTE)) == wrap(MASKED)
    assert redact_value(redact, wrap("肺炎好转，继续用药")) == wrap("肺炎好转，继续用药")


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_verification_reads_through_each_wrapper_with_its_own_code(wrapper):
    assert any("柏雨桐" in reading for reading in readings(WRAPPERS[wrapper](NOTE)))


@pytest.mark.parametrize(("right", "wrong"), [("utf-8", "latin-1"), ("gbk", "latin-1")])
def test_mojibake_with_phi_is_repaired(redact, right, wrong):
    assert redact_value(redact, NOTE.encode(right).decode(wrong)) == MASKED


def test_mojibake_that_has_lost_bytes_is_withheld(redact):
    assert redact_value(redact, NOTE.encode().decode("cp1252", "replace")) == "[WITHHELD]"


def test_a_surrogate_is_escaped_like_the_original(redact):
    new_value = redact_value(redact, quote(NOTE), "--mode", "surrogate")
    assert new_value.isascii()
    assert re.fullmatch("姓名：[^柏雨桐]{3}，肺炎好转", unquote(new_value))


def test_rtf_stays_balanced_when_a_name_runs_over_groups(redact):
    assert redact_value(redact, r"{\rtf1 Name: {\b Tom} Okafor\par}") == r"{\rtf1 Name: {\b [PERSON]}\par}"


@pytest.mark.parametrize("encode", [base64.b64encode, base64.encodebytes, base64.b16encode])
def test_a_blob_is_withheld(redact, encode):
    blob = encode(random.Random(0).randbytes(300)).decode().strip()
    assert redact_value(redact, f"附件：{blob}。") == "附件：[WITHHELD]。"


@pytest.mark.parametrize(
    "value",
    [
        "ATGGCCATTGTAATGGGCCGCTGAAAGGGTGCCCGATAG" * 3,
        "ALT/AST/GGT/ALP/TBIL/DBIL/ALB/GLB/" * 3,
        "ab12" * 16,
        "SpO2 95%20min",
    ],
)
def test_text_that_only_looks_encoded_stays(redact, value):
    assert redact_value(redact, value) == value


@pytest.mark.parametrize(
    "layout", ['{{"姓名": "{}"}}', "<r><患者姓名>{}</患者姓名></r>", '<c name="姓名" value="{}"/>']
)
def test_a_field_inside_a_value_is_hidden(redact, layout):
    assert redact_value(redact, layout.format("阿禾")) == layout.format("[PERSON]")


@given(
    st.lists(st.sampled_from(["&#29579;", "\\u738b", "%E7%8E", "%8B", "{\\rtf1", "\\'cd", "\\", "&amp;", "a", "王"]))
)
def test_decoded_characters_map_back_in_order(parts):
    decoded = DecodedText.from_text("".join(parts))
    spans = [decoded.original_span(index, index + 1) for index in range(len(decoded.text))]
    assert spans == sorted(spans)
    assert all(0 <= start < end <= len(decoded.original) for start, end in spans)
