"""A stage's output folder: skipping, overwriting, resuming and locking, tested with a toy stage."""

import json
from contextlib import suppress
from pathlib import Path

import pytest

from runkit.errors import MachineFault, UserError
from runkit.manifest import StageKind, content_fingerprint, follow_link, link_to, open_finished
from runkit.settings import Settings
from runkit.stage import open_stage
from tests.support.files import snapshot

KIND = StageKind("toy", format_version=1, outputs=("parts",), in_place=("log.txt", "checkpoint-*"))


class ToySettings(Settings):
    size: int = 1
    workers: int = 1

    runtime_fields = frozenset({"workers"})


def open_toy_stage(out, notes="a", overwrite=False, **settings):
    return open_stage(out, KIND, ToySettings(**settings), {"notes": notes}, overwrite)


def run_toy_stage(out, notes="a", overwrite=False, fail=False, **settings):
    """Write `notes` to `size` files, and return "ran" or "skipped"."""
    with open_toy_stage(out, notes, overwrite, **settings) as stage:
        if stage.complete:
            return "skipped"
        (stage.draft / "parts").mkdir()
        for part in range(settings.get("size", 1)):
            (stage.draft / "parts" / str(part)).write_text(notes)
        if fail:
            raise UserError("bad input")
        stage.publish()
    return "ran"


def interrupt_toy_stage(out, error):
    """Start the stage, leave a file in its scratch and in its draft, and raise `error` inside it."""
    with pytest.raises(type(error)), open_toy_stage(out) as stage:
        (stage.scratch / "work").write_text("half done")
        (stage.draft / "result").write_text("half written")
        raise error


def edit_manifest(out, **changes):
    manifest = json.loads((out / "manifest.json").read_text())
    (out / "manifest.json").write_text(json.dumps(manifest | changes))


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


# Skipping and overwriting.


def test_a_complete_stage_is_skipped_even_with_other_runtime_settings(tmp_path):
    assert run_toy_stage(tmp_path) == "ran"
    assert run_toy_stage(tmp_path) == "skipped"
    assert run_toy_stage(tmp_path, workers=4) == "skipped"


@pytest.mark.parametrize(("change", "message"), [({"size": 2}, "size was 1, now 2"), ({"notes": "b"}, "notes changed")])
def test_a_change_is_named_and_needs_overwrite(tmp_path, change, message):
    run_toy_stage(tmp_path)
    with pytest.raises(UserError, match=message):
        run_toy_stage(tmp_path, **change)
    assert run_toy_stage(tmp_path, overwrite=True, **change) == "ran"


def test_a_setting_that_an_older_manifest_lacks_counts_as_its_default(tmp_path):
    run_toy_stage(tmp_path)
    edit_manifest(tmp_path, settings={})
    assert run_toy_stage(tmp_path) == "skipped"
    with pytest.raises(UserError, match="size was 1, now 2"):
        run_toy_stage(tmp_path, size=2)


def test_a_failed_overwrite_leaves_the_previous_output(tmp_path):
    run_toy_stage(tmp_path)
    before = snapshot(tmp_path)
    with pytest.raises(UserError, match="bad input"):
        run_toy_stage(tmp_path, notes="b", overwrite=True, fail=True)
    assert snapshot(tmp_path) == before


def test_a_failed_first_run_leaves_nothing(tmp_path):
    with pytest.raises(UserError):
        run_toy_stage(tmp_path / "out", fail=True)
    assert not (tmp_path / "out").exists()


def test_overwrite_removes_only_the_files_that_the_stage_wrote(tmp_path):
    run_toy_stage(tmp_path, size=3)
    (tmp_path / "parts" / "mine.txt").write_text("keep")
    run_toy_stage(tmp_path, size=1, overwrite=True)
    assert names_in(tmp_path / "parts") == ["0", "mine.txt"]


def test_overwrite_deletes_nothing_outside_the_folder(tmp_path):
    run_toy_stage(tmp_path / "out")
    (tmp_path / "precious").write_text("keep")
    edit_manifest(tmp_path / "out", files={"../precious": 4})
    run_toy_stage(tmp_path / "out", size=2, overwrite=True)
    assert (tmp_path / "precious").exists()


def test_files_that_bingli_did_not_write_are_never_replaced(tmp_path):
    (tmp_path / "parts").mkdir()
    with pytest.raises(UserError, match="did not write it"):
        run_toy_stage(tmp_path, overwrite=True)


def test_the_output_of_another_stage_is_never_replaced(tmp_path):
    run_toy_stage(tmp_path)
    edit_manifest(tmp_path, stage="corpus")
    with pytest.raises(UserError, match="holds the output of `bingli corpus`"):
        run_toy_stage(tmp_path, overwrite=True)


def test_only_the_owner_can_read_the_output(tmp_path):
    out = tmp_path / "out"
    run_toy_stage(out)
    assert not any(path.stat().st_mode & 0o077 for path in [out, *out.rglob("*")])


# Resuming.


@pytest.mark.parametrize("error", [KeyboardInterrupt(), MachineFault("disk full")], ids=repr)
def test_an_interrupted_run_resumes_with_its_scratch_and_an_empty_draft(tmp_path, error):
    interrupt_toy_stage(tmp_path, error)
    with open_toy_stage(tmp_path, workers=4) as stage:
        assert names_in(stage.scratch) == ["work"]
        assert names_in(stage.draft) == []


def test_the_draft_of_a_killed_run_is_not_published(tmp_path):
    with open_toy_stage(tmp_path) as stage:  # Leaving without an error or `publish` cleans up nothing, like a kill.
        (stage.draft / "result").write_text("half written")
    run_toy_stage(tmp_path)
    assert not (tmp_path / "result").exists()


@pytest.mark.parametrize("change", [{"size": 2}, {"notes": "b"}], ids=str)
def test_scratch_from_other_settings_or_inputs_is_discarded(tmp_path, change):
    interrupt_toy_stage(tmp_path, KeyboardInterrupt())
    with open_toy_stage(tmp_path, **change) as stage:
        assert names_in(stage.scratch) == []


def test_scratch_is_deleted_after_bad_input(tmp_path):
    interrupt_toy_stage(tmp_path / "out", UserError("bad input"))
    assert not (tmp_path / "out").exists()


def test_scratch_is_deleted_after_success(tmp_path):
    interrupt_toy_stage(tmp_path, KeyboardInterrupt())
    run_toy_stage(tmp_path)
    assert not list(tmp_path.rglob("work"))


def test_adding_scratch_files_to_the_draft_keeps_them_and_skips_temporary_files(tmp_path):
    with open_toy_stage(tmp_path) as stage:
        (stage.scratch / "parts").mkdir()
        for name in (".draft-x", "0"):
            (stage.scratch / "parts" / name).write_text("a")
        stage.add_to_draft("parts")
        assert names_in(stage.draft / "parts") == ["0"]
        assert (stage.scratch / "parts" / "0").exists()


def test_a_run_that_is_stopped_while_publishing_is_unfinished_and_can_be_repeated(tmp_path, monkeypatch):
    replace = Path.replace

    def stop_at_second_part(source, destination):
        if source.name == "1":
            raise KeyboardInterrupt
        return replace(source, destination)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", stop_at_second_part)
        run_toy_stage(tmp_path, size=2)
    with pytest.raises(UserError, match="is unfinished"):
        open_finished(tmp_path, KIND)
    assert run_toy_stage(tmp_path, size=2) == "ran"


@pytest.mark.parametrize(("size", "resumes"), [(1, True), (2, False)])
def test_files_written_in_place_are_kept_only_for_the_same_run(tmp_path, size, resumes):
    with suppress(KeyboardInterrupt), open_toy_stage(tmp_path) as stage:
        stage.mark_in_progress()
        (tmp_path / "log.txt").write_text("step 1")
        (tmp_path / "checkpoint-1").mkdir()
        raise KeyboardInterrupt
    with open_toy_stage(tmp_path, size=size, overwrite=True) as stage:
        assert not stage.complete
        assert stage.continues == resumes
        stage.mark_in_progress()
    assert (tmp_path / "log.txt").exists() == resumes
    assert (tmp_path / "checkpoint-1").exists() == resumes


def test_writing_in_place_with_new_settings_removes_the_previous_results(tmp_path):
    run_toy_stage(tmp_path)
    with open_toy_stage(tmp_path, size=2, overwrite=True) as stage:
        stage.mark_in_progress()
    assert names_in(tmp_path / "parts") == []


# Locking.


def test_a_second_job_is_refused_and_leaves_the_first_undisturbed(tmp_path):
    with open_toy_stage(tmp_path) as stage:
        (stage.draft / "result").write_text("first")
        for _ in range(2):  # A refused job must not release the lock either.
            with pytest.raises(UserError, match="Another job"):
                run_toy_stage(tmp_path)
        stage.publish()
    assert (tmp_path / "result").read_text() == "first"


def test_a_failed_run_keeps_an_empty_folder_that_the_user_created(tmp_path):
    with pytest.raises(UserError):
        run_toy_stage(tmp_path, fail=True)
    assert tmp_path.is_dir()


def test_a_file_cannot_be_the_output_folder(tmp_path):
    (tmp_path / "out").write_text("keep")
    with pytest.raises(UserError, match="is a file"):
        run_toy_stage(tmp_path / "out")


# Reading a finished folder.


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_text("")], ids=["deleted", "truncated"])
def test_a_damaged_file_is_named_and_written_again(tmp_path, damage):
    run_toy_stage(tmp_path)
    damage(tmp_path / "parts" / "0")
    with pytest.raises(UserError, match="parts/0 is missing or has changed"):
        open_finished(tmp_path, KIND)
    assert run_toy_stage(tmp_path) == "ran"


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    run_toy_stage(tmp_path)
    edit_manifest(tmp_path, format_version=2)
    with pytest.raises(UserError, match="Upgrade"):
        open_finished(tmp_path, KIND)


def test_the_fingerprint_depends_only_on_the_contents(tmp_path):
    def fingerprint_of(name, notes):
        run_toy_stage(tmp_path / name, notes)
        return content_fingerprint(tmp_path / name, open_finished(tmp_path / name, KIND))

    original = fingerprint_of("original", "a")
    assert fingerprint_of("copy", "a") == original
    assert fingerprint_of("edited", "b") != original


def test_an_input_is_found_after_both_folders_have_moved(tmp_path):
    before, after = tmp_path / "before", tmp_path / "after"
    for name in ("corpus", "out"):
        (before / name).mkdir(parents=True)
    manifest = {"resolved": {"corpus": link_to(before / "corpus", before / "out")}}
    before.rename(after)
    assert follow_link(after / "out", manifest, "corpus", "--corpus") == (after / "corpus").resolve()

    (after / "corpus").rmdir()
    with pytest.raises(UserError, match="--corpus"):
        follow_link(after / "out", manifest, "corpus", "--corpus")
