"""Manage a stage's output folder: lock it, skip finished work, resume unfinished work, and publish the results.

A typical stage looks like this:

    with open_stage(out, KIND, settings, input_fingerprints, overwrite) as stage:
        if stage.complete:
            return out
        ...  # Keep resumable work in `stage.scratch`, and write the results to `stage.draft`.
        stage.publish()

Results are built in a hidden folder inside `out` and moved into place at the end, so a failure leaves the previous
output as it was. The cost is that the old and the new results are both on disk for a moment.
"""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from runkit.errors import MachineFault, UserError
from runkit.files import AnyPath, files_under, write_json
from runkit.manifest import (
    MANIFEST,
    Manifest,
    StageKind,
    describe_changes,
    find_damaged_file,
    new_manifest,
    read_manifest,
)
from runkit.progress import say
from runkit.settings import Settings

_WORK_FOLDER = ".bingli-work"
_LOCK_FILE = ".bingli-lock"
# Outputs can hold patient data, so only their owner may read them.
_PRIVATE_FOLDER_MODE = 0o700
_PRIVATE_FILE_MODE = 0o600


class Stage:
    """One run of a stage in its output folder. Create it with `open_stage`.

    Attributes:
        out: The output folder.
        draft: Where to write the results. `publish` moves them to `out`.
        scratch: Where to keep intermediate work. It survives an interruption, unless the settings or inputs change.
        continues: Whether `out` holds a previous run, finished or not, with the same settings and inputs.
        complete: Whether that run finished and its files are intact, so that there is nothing to do.
    """

    def __init__(self, out: Path, kind: StageKind, settings: Settings, inputs: dict[str, str], overwrite: bool) -> None:
        self.out = out
        self._work_folder = out / _WORK_FOLDER
        self.draft = self._work_folder / "draft"
        self.scratch = self._work_folder / "scratch"
        self._kind = kind
        self._settings = settings
        self._inputs = inputs
        self._manifest = new_manifest(kind, settings, inputs)

        previous = check_reusable(out, kind, settings, inputs, overwrite)
        self._previous_manifest = previous
        self.continues = False
        self.complete = False
        if previous is not None and self._matches_manifest(previous):
            self.continues = True
            self.complete = bool(previous["complete"]) and find_damaged_file(out, previous) is None

    def continue_previous_run(self) -> None:
        """Keep the previous run's files although its settings differ, because this run builds on them."""
        self.continues = True

    def prepare(self) -> None:
        """Create an empty draft folder. Keep the scratch folder only if it has the same settings and inputs."""
        interrupted_run = read_manifest(self._work_folder, self._kind)
        if interrupted_run is None or not self._matches_manifest(interrupted_run):
            shutil.rmtree(self._work_folder, ignore_errors=True)
        shutil.rmtree(self.draft, ignore_errors=True)
        self._work_folder.mkdir(mode=_PRIVATE_FOLDER_MODE, exist_ok=True)
        self.draft.mkdir()
        self.scratch.mkdir(exist_ok=True)
        write_json(self._work_folder / MANIFEST, self._manifest)

    def mark_in_progress(self, **resolved: Any) -> None:
        """Mark `out` as holding this unfinished run, so that metrics and checkpoints can be written there directly.

        This deletes the output of a previous run with other settings or inputs, so check every input first.
        `resolved` is as in `publish`.
        """
        if self._previous_manifest is not None and not self.continues:
            # Marked first, so that a kill during the deletion does not leave a folder that looks finished.
            write_json(self.out / MANIFEST, self._previous_manifest | {"complete": False})
            self._remove_previous_files()
            self._remove_in_place_outputs()
            self._previous_manifest = None
        write_json(self.out / MANIFEST, self._manifest | {"resolved": resolved, "files": self._previous_files()})

    def add_to_draft(self, *folders: str) -> None:
        """Add these subfolders of `scratch` to the draft, without their hidden files.

        The files are hard-linked and not moved, so a kill before `publish` loses no work.
        """
        for folder in folders:
            (self.draft / folder).mkdir()
            for source in sorted((self.scratch / folder).glob("[!.]*")):
                destination = self.draft / folder / source.name
                try:
                    destination.hardlink_to(source)
                except OSError:
                    shutil.copyfile(source, destination)

    def publish(self, **resolved: Any) -> None:
        """Replace the previous results with the draft, and mark the folder complete.

        `resolved` is stored in the manifest. It records the values that automatic settings took.
        """
        file_sizes = {path.relative_to(self.draft).as_posix(): path.stat().st_size for path in files_under(self.draft)}
        self._remove_previous_files()
        manifest = self._manifest | {"resolved": resolved, "files": file_sizes}
        # List the files before moving them, so that a kill in between leaves no file that the manifest does not know.
        write_json(self.out / MANIFEST, manifest)
        for name in file_sizes:
            source, destination = self.draft / name, self.out / name
            destination.parent.mkdir(mode=_PRIVATE_FOLDER_MODE, parents=True, exist_ok=True)
            source.chmod(_PRIVATE_FILE_MODE)
            source.replace(destination)
        write_json(self.out / MANIFEST, manifest | {"complete": True})
        shutil.rmtree(self._work_folder)

    def clean_up_after(self, error: BaseException) -> None:
        """Delete the draft of a failed run. Keep the scratch folder only if the next run can resume from it."""
        shutil.rmtree(self.draft, ignore_errors=True)
        if not self.scratch.is_dir():
            return
        # After bad input there is nothing to resume, and the scratch folder may hold notes.
        is_bad_input = isinstance(error, UserError) and not isinstance(error, MachineFault)
        if is_bad_input or not any(self.scratch.iterdir()):
            shutil.rmtree(self._work_folder)

    def _matches_manifest(self, manifest: Manifest) -> bool:
        return not describe_changes(manifest, self._settings, self._inputs)

    def _previous_files(self) -> dict[str, int]:
        return self._previous_manifest["files"] if self._previous_manifest else {}

    def _remove_previous_files(self) -> None:
        for name in self._previous_files():
            path = self.out / name
            # A folder from someone else could list any path in its manifest, so delete nothing outside `out`.
            if path.parent.resolve().is_relative_to(self.out.resolve()):
                path.unlink(missing_ok=True)

    def _remove_in_place_outputs(self) -> None:
        for pattern in self._kind.in_place:
            for path in list(self.out.glob(pattern)):
                if path.is_dir():
                    shutil.rmtree(path)
                else:
                    path.unlink()


@contextmanager
def open_stage(
    out: Path, kind: StageKind, settings: Settings, inputs: dict[str, str], overwrite: bool
) -> Iterator[Stage]:
    """Lock the output folder, and yield the `Stage` that writes to it.

    Args:
        out: The output folder. It is created if it does not exist.
        kind: The stage that is running.
        settings: Its settings.
        inputs: A fingerprint of each input, under the name that messages use for it.
        overwrite: Whether to replace a previous run with other settings or inputs.
    """
    with lock_folder(out), open_locked_stage(out, kind, settings, inputs, overwrite) as stage:
        yield stage


@contextmanager
def open_locked_stage(
    out: Path, kind: StageKind, settings: Settings, inputs: dict[str, str], overwrite: bool
) -> Iterator[Stage]:
    """Yield the `Stage` for a folder that the caller has already locked. The arguments are those of `open_stage`."""
    stage = Stage(out, kind, settings, inputs, overwrite)
    if stage.complete:
        say(f"{kind.name}: {out} is already complete")
    else:
        stage.prepare()
    try:
        yield stage
    except BaseException as error:
        stage.clean_up_after(error)
        raise


@contextmanager
def lock_folder(out: Path) -> Iterator[None]:
    """Create the output folder and lock it against other jobs.

    The operating system releases the lock when the process ends, even if it is killed. A folder that was created here
    is removed again if nothing was written to it.
    """
    if out.exists() and not out.is_dir():
        raise UserError(f"{out} is a file. Give a folder for --out.")
    is_new_folder = not out.exists()
    out.mkdir(mode=_PRIVATE_FOLDER_MODE, parents=True, exist_ok=True)
    lock = FileLock(out / _LOCK_FILE, timeout=0, mode=_PRIVATE_FILE_MODE)
    try:
        lock.acquire()
    except Timeout:
        raise UserError(f"Another job is writing to {out}. Wait for it to finish, or choose another --out.") from None
    try:
        yield
    finally:
        if is_new_folder and {path.name for path in out.iterdir()} == {_LOCK_FILE}:
            with suppress(OSError):
                (out / _LOCK_FILE).unlink()
                out.rmdir()
        lock.release()


def previous_manifests(out: Path, kind: StageKind) -> list[Manifest]:
    """Return the manifests of the published run and of the interrupted run in `out`, as far as they exist."""
    return [manifest for folder in (out, out / _WORK_FOLDER) if (manifest := read_manifest(folder, kind))]


def check_inputs_survive(inputs: Iterable[AnyPath | None], out: Path, kind: StageKind) -> None:
    """Raise a `UserError` if the stage would replace one of `inputs` by writing to `out`. None is skipped."""
    for path in (Path(path).expanduser() for path in inputs if path):
        is_output = any(path.resolve().is_relative_to((out / name).resolve()) for name in kind.outputs)
        if is_output or path.resolve() == out.resolve():
            raise UserError(f"{path} is an input, and writing to {out} would replace it. Choose another --out.")


def check_reusable(
    out: Path, kind: StageKind, settings: Settings, inputs: dict[str, str], overwrite: bool
) -> Manifest | None:
    """Check that the stage may write to `out`, and return the folder's manifest if it has one.

    Raises a `UserError` if the stage would replace files that bingli did not write, or, without `overwrite`, the
    output of a run with other settings or inputs.
    """
    previous = read_manifest(out, kind)
    if previous is None:
        check_no_foreign_files(out, kind)
        return None
    changes = describe_changes(previous, settings, inputs)
    if changes and not overwrite:
        raise UserError(
            f"{out} was made with different settings or inputs: {'; '.join(changes)}. "
            "Pass --overwrite to replace it, or choose another --out."
        )
    if changes and previous["complete"]:
        written = [out / name for name in previous["files"]]
        written += [path for pattern in kind.in_place for path in out.glob(pattern)]
        _refuse_existing(path for name in kind.outputs if (path := out / name).is_file() and path not in written)
    return previous


def check_no_foreign_files(out: Path, kind: StageKind) -> None:
    """Raise a `UserError` if `out` belongs to another stage, or to none but has a name that this one writes."""
    if read_manifest(out, kind) is None:
        _refuse_existing(out / name for name in kind.outputs)


def _refuse_existing(paths: Iterable[Path]) -> None:
    for path in paths:
        if path.exists():
            raise UserError(f"{path} exists and bingli did not write it. Move it, or choose another --out.")
