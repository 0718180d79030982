"""`--exclude` keeps a patient's other notes out, or says that it cannot."""

import pytest

from tests.support.files import write_jsonl

TEXTS = ["右踝扭伤后肿胀。", "复查肝功能正常。"]


@pytest.mark.parametrize(
    ("field", "note_ids", "excluded_id", "warning"),
    [
        ("PERSON_ID", [41, 42], "41", None),
        ("owner", [41, 42], "41", "2 of 2 notes have no patient id"),
        ("patient_id", [41, None], "41", "1 of 2 notes have no patient id"),
        ("patient_id", [41, 42], None, "1 of 1 excluded notes have no patient id"),
        ("patient_id", [41, 42], "ZY0041", "leading zeros"),
        ("patient_id", [41, 42], "9003", "no patient id of the excluded sets is in the notes"),
    ],
)
def test_a_warning_says_why_patients_cannot_be_excluded(tmp_path, build, capsys, field, note_ids, excluded_id, warning):
    test_set = write_jsonl(tmp_path / "test.jsonl", [{"patient_id": excluded_id, "text": "突发右眼视物不清。"}])
    notes = [{field: patient, "note_text": text} for patient, text in zip(note_ids, TEXTS, strict=True)]
    corpus = build(notes, exclude=[test_set])
    warnings = [line for line in capsys.readouterr().err.splitlines() if line.startswith("warning")]
    if warning:
        assert len(warnings) == 1
        assert warning in warnings[0]
    else:
        assert (corpus.texts, warnings) == (TEXTS[1:], [])
