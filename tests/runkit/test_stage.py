import json

import pytest

from runkit.errors import UserError
from runkit.manifest import StageKind, open_finished
from runkit.settings import Settings
from runkit.stage import open_stage
from tests.support.files import snapshot

KIND = StageKind("toy", format_version=1, outputs=("parts",))


class Toy(Settings):
    size: int = 1
    workers: int = 1

    runtime_fields = frozenset({"workers"})


def make(out, notes="a", overwrite=False, fail=False, **settings):
    with open_stage(out, KIND, Toy(**settings), {"notes": notes}, overwrite) as stage:
        if stage.complete:
            return "skipped"
        (stage.draft / "parts").mkdir()
        for part in range(settings.get("size", 1)):
            (stage.draft / "parts" / str(part)).write_text(notes)
        if fail:
            raise UserError("bad input")
        stage.publish()
    return "made"


def test_a_complete_stage_is_skipped_whatever_the_workers(tmp_path):
    assert [make(tmp_path), make(tmp_path), make(tmp_path, workers=4)] == ["made", "skipped", "skipped"]


@pytest.mark.parametrize(("change", "named"), [({"size": 2}, "size was 1, now 2"), ({"notes": "b"}, "notes changed")])
def test_a_difference_is_named_and_needs_overwrite(tmp_path, change, named):
    make(tmp_path)
    with pytest.raises(UserError, match=named):
        make(tmp_path, **change)
    assert make(tmp_path, overwrite=True, **change) == "made"


def test_a_failed_overwrite_leaves_the_earlier_output(tmp_path):
    make(tmp_path)
    before = snapshot(tmp_path)
    with pytest.raises(UserError, match="bad input"):
        make(tmp_path, notes="b", overwrite=True, fail=True)
    assert snapshot(tmp_path) == before


def test_a_failed_first_run_leaves_nothing(tmp_path):
    with pytest.raises(UserError):
        make(tmp_path / "out", fail=True)
    assert not (tmp_path / "out").exists()


def test_overwrite_removes_its_own_files_and_no_others(tmp_path):
    make(tmp_path, size=3)
    (tmp_path / "parts" / "mine.txt").write_text("keep")
    make(tmp_path, size=1, overwrite=True)
    assert sorted(path.name for path in (tmp_path / "parts").iterdir()) == ["0", "mine.txt"]


def test_a_manifest_cannot_point_outside_its_folder(tmp_path):
    make(tmp_path / "out")
    (tmp_path / "precious").write_text("keep")
    manifest = json.loads((tmp_path / "out/manifest.json").read_text())
    (tmp_path / "out/manifest.json").write_text(json.dumps(manifest | {"files": {"../precious": 4}}))
    make(tmp_path / "out", size=2, overwrite=True)
    assert (tmp_path / "precious").exists()


def test_a_strangers_files_are_never_replaced(tmp_path):
    (tmp_path / "parts").mkdir()
    with pytest.raises(UserError, match="did not write it"):
        make(tmp_path, overwrite=True)


def test_a_lost_file_is_named_and_made_again(tmp_path):
    make(tmp_path)
    (tmp_path / "parts" / "0").unlink()
    with pytest.raises(UserError, match="parts/0 is missing"):
        open_finished(tmp_path, KIND)
    assert make(tmp_path) == "made"


def test_a_second_job_is_refused(tmp_path):
    with open_stage(tmp_path, KIND, Toy(), {}, False), pytest.raises(UserError, match="Another job"):
        make(tmp_path)


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    make(tmp_path)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    (tmp_path / "manifest.json").write_text(json.dumps(manifest | {"format_version": 2}))
    with pytest.raises(UserError, match="Upgrade"):
        open_finished(tmp_path, KIND)


def test_output_is_for_its_owner_alone(tmp_path):
    make(tmp_path / "out")
    assert not any(path.stat().st_mode & 0o077 for path in [tmp_path / "out", *(tmp_path / "out").rglob("*")])
