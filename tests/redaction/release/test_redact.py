"""The `redact` command: its warnings, audit log, review page and care for existing files."""

import csv

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import bingli
from corpus.annotations import read_annotated
from corpus.synthetic.generator import generate_notes
from tests.support.files import read_jsonl, snapshot, write_jsonl


def test_fields_are_hidden_listed_and_kept_on_request(cli, tmp_path):
    source = tmp_path / "a.csv"
    source.write_text("id,patient_id,visit_id,姓名,科室,床位,text\nP001-1,P001,V9,阿禾,内科,甲3,阿禾好转\n")

    def redacted_row(*flags):
        result = cli("redact", source, "--out", tmp_path / "b.csv", "--overwrite", *flags)
        return list(csv.reader((tmp_path / "b.csv").read_text().splitlines()))[1], result.err

    row, messages = redacted_row()
    assert row[0] == f"{row[1]}-1"
    assert row[3:] == ["[PERSON]", "内科", "甲3", "[PERSON]好转"]
    assert "hidden whole: 'patient_id', 'visit_id', '姓名'." in messages
    assert "'科室', '床位'. --also-field" in messages

    row, messages = redacted_row("--keep-field", "姓名", "--also-field", "床位", "--also-field", "id")
    assert (row[3], row[6]) == ("阿禾", "[PERSON]好转")
    assert {"P001-1", "P001", "V9", "甲3"}.isdisjoint(row)
    assert "unchecked, on request: '姓名'" in messages

    assert cli("redact", source, "--out", "e.csv", "--also-field", "id", "--keep-field", "id").refused("both")
    for flag in ("--also-field", "--keep-field", "--text-field"):
        assert cli("redact", source, "--out", tmp_path / "d.csv", flag, "名").refused("'名'")


def test_a_name_is_hidden_in_earlier_files_and_keeps_its_surrogate(tmp_path, key_file):
    first_file = write_jsonl(tmp_path / "a.jsonl", [{"patient_id": 1, "text": "林小禾好转"}])
    second_file = write_jsonl(tmp_path / "b.jsonl", [{"patient_id": "1", "text": "姓名：林小禾"}])
    surrogates = bingli.RedactSettings(mode="surrogate", key_file=key_file)

    out = bingli.redact([first_file, second_file], tmp_path / "out", settings=surrogates)

    (first,) = read_jsonl(out / "a.jsonl")
    (second,) = read_jsonl(out / "b.jsonl")
    new_name = second["text"].removeprefix("姓名：")
    assert new_name != "林小禾"
    assert first["text"] == f"{new_name}好转"
    assert first["patient_id"] == second["patient_id"]
    assert read_jsonl(bingli.redact([second_file], tmp_path / "again.jsonl", settings=surrogates)) == [second]


@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(seed=st.integers(0, 10**6), language=st.sampled_from(["zh", "en"]))
def test_the_audit_log_locates_every_change_and_holds_no_mention(tmp_path, seed, language):
    notes = generate_notes(language, 1_500, str(seed))
    source = write_jsonl(tmp_path / "王小芳.jsonl", [{"id": note.text[:9], "text": note.text} for note in notes])

    redacted = read_jsonl(bingli.redact([source], tmp_path / "out.jsonl", overwrite=True))

    entries = read_jsonl(tmp_path / "out.jsonl.audit.jsonl")
    assert entries
    for entry in entries:
        strings = {value for value in (*entry.values(), *entry["votes"]) if isinstance(value, str)}
        assert strings <= {entry["type"], "mask", "left", "rules", "gazetteer", "consistency", "field"}
        assert entry["type"].isupper()
        if entry["decision"] == "mask":
            new_text = redacted[entry["line"] - 1]["text"]
            assert new_text[entry["new_start"] : entry["new_end"]] == f"[{entry['type']}]"


def test_review_page_and_corrections(cli, tmp_path):
    source = write_jsonl(tmp_path / "a.jsonl", ["电话13812345678<script>。\n李强"])
    review, corrections = tmp_path / "review.html", tmp_path / "brat"

    cli("redact", source, "--out", tmp_path / "b.jsonl", "--review", review, "--corrections", corrections)

    page = review.read_text()
    assert "<script>" not in page
    # The less certain finding comes first.
    assert page.index(">李强</mark>") < page.index(">13812345678</mark>")
    assert [span.type for span in read_annotated(corrections)[0].spans] == ["CONTACT", "PERSON"]


def test_an_input_is_never_replaced(cli, tmp_path):
    source = write_jsonl(tmp_path / "a.jsonl", ["电话13812345678"])
    link = tmp_path / "link.jsonl"
    link.symlink_to(source)
    for flags in (
        ("--out", source),
        ("--out", link),
        ("--out", tmp_path),
        ("--out", tmp_path / "b.jsonl", "--log", source),
    ):
        assert cli("redact", source, "--overwrite", *flags).refused("never replaced")
    assert cli("redact", tmp_path, "--out", tmp_path / "inside").refused("input folder")


def test_an_output_is_replaced_only_on_request_and_never_half_written(cli, tmp_path):
    source, out = write_jsonl(tmp_path / "a.jsonl", ["电话13812345678"]), tmp_path / "b.jsonl"
    assert cli("redact", source, "--out", out).code == 0
    assert cli("redact", source, "--out", out).refused("--overwrite")

    source.write_text(source.read_text() + "{broken\n")
    before = snapshot(tmp_path)
    assert cli("redact", source, "--out", out, "--overwrite").refused("a.jsonl:2")
    assert snapshot(tmp_path) == before
