"""A stage's output folder: locked while in use, skipped when complete, and replaced only by a whole result.

Results are built in a hidden folder inside it and moved into place at the end, so a failure leaves earlier
output as it was. That costs the disk space of both results for a moment.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from runkit.errors import MachineFault, UserError
from runkit.files import files_under, write_json
from runkit.manifest import MANIFEST, StageKind, differences, first_damaged, new_manifest, read_manifest
from runkit.progress import say
from runkit.settings import Settings

_WORK = ".bingli-work"
_LOCK = ".bingli-lock"


class Stage:
    def __init__(self, out: Path, kind: StageKind, settings: Settings, inputs: dict[str, str], overwrite: bool) -> None:
        self.out = out
        # What is written to `draft` appears in `out` on `publish`. `scratch` survives an interruption.
        self.draft = out / _WORK / "draft"
        self.scratch = out / _WORK / "scratch"
        self._kind, self._settings, self._inputs = kind, settings, inputs
        self._manifest = new_manifest(kind, settings, inputs)
        self._earlier = check_reusable(out, kind, settings, inputs, overwrite)
        self.continues = self._earlier is not None and not differences(self._earlier, settings, inputs)
        self.complete = bool(
            self._earlier and self.continues and self._earlier["complete"] and not first_damaged(out, self._earlier)
        )

    def prepare(self) -> None:
        work = self.out / _WORK
        interrupted = read_manifest(work, self._kind)
        if interrupted is None or differences(interrupted, self._settings, self._inputs):
            shutil.rmtree(work, ignore_errors=True)
        shutil.rmtree(self.draft, ignore_errors=True)
        work.mkdir(mode=0o700, exist_ok=True)
        self.draft.mkdir()
        self.scratch.mkdir(exist_ok=True)
        write_json(work / MANIFEST, self._manifest)

    def go_live(self) -> None:
        """Claim the folder for writing in place. Call it only after every input has been checked."""
        if not self.continues:
            if self._earlier:
                write_json(self.out / MANIFEST, self._earlier | {"complete": False})
            self._remove_earlier()
            for pattern in self._kind.live if self._earlier else ():
                for path in list(self.out.glob(pattern)):
                    shutil.rmtree(path) if path.is_dir() else path.unlink()
            self._earlier = None
        kept = self._earlier["files"] if self._earlier else {}
        write_json(self.out / MANIFEST, self._manifest | {"files": kept})

    def adopt(self, *folders: str) -> None:
        """Put folders of the scratch in the draft. They are linked, so a kill before `publish` loses nothing."""
        for name in folders:
            (self.draft / name).mkdir()
            for path in sorted((self.scratch / name).glob("[!.]*")):
                try:
                    (self.draft / name / path.name).hardlink_to(path)
                except OSError:
                    shutil.copyfile(path, self.draft / name / path.name)

    def publish(self, **resolved: Any) -> None:
        """Move the draft into place. `resolved` records the values that automatic settings took."""
        files = {path.relative_to(self.draft).as_posix(): path.stat().st_size for path in files_under(self.draft)}
        self._remove_earlier()
        manifest = self._manifest | {"resolved": resolved, "files": files}
        # Listed before they move, so that a kill in between leaves no file without an owner.
        write_json(self.out / MANIFEST, manifest)
        for name in files:
            (self.out / name).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self.draft / name).chmod(0o600)
            (self.draft / name).replace(self.out / name)
        write_json(self.out / MANIFEST, manifest | {"complete": True})
        shutil.rmtree(self.out / _WORK)

    def _remove_earlier(self) -> None:
        for name in self._earlier["files"] if self._earlier else ():
            path = self.out / name
            # A folder from elsewhere may list any path in its manifest.
            if path.parent.resolve().is_relative_to(self.out.resolve()):
                path.unlink(missing_ok=True)


def check_reusable(
    out: Path, kind: StageKind, settings: Settings, inputs: dict[str, str], overwrite: bool
) -> dict[str, Any] | None:
    """The folder's manifest, if it has one. Refuses a folder whose contents would be lost unasked."""
    earlier = read_manifest(out, kind)
    if earlier is None:
        for name in kind.outputs:
            if (out / name).exists():
                raise UserError(f"{out / name} exists and bingli did not write it. Move it, or name another --out.")
    elif (changed := differences(earlier, settings, inputs)) and not overwrite:
        raise UserError(
            f"{out} was made another way: {'; '.join(changed)}. Pass --overwrite to replace it, or name another --out."
        )
    return earlier


@contextmanager
def locked(out: Path) -> Iterator[None]:
    """Make the folder and hold it against other jobs. The lock goes with the process, however that ends."""
    if out.exists() and not out.is_dir():
        raise UserError(f"{out} is a file. Name a folder for --out.")
    is_new = not out.exists()
    out.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = FileLock(out / _LOCK, timeout=0, mode=0o600)
    try:
        lock.acquire()
    except Timeout:
        raise UserError(f"Another job is writing to {out}. Wait for it, or name another --out.") from None
    try:
        yield
    finally:
        if is_new and {path.name for path in out.iterdir()} == {_LOCK}:
            with suppress(OSError):
                (out / _LOCK).unlink()
                out.rmdir()
        lock.release()


@contextmanager
def stage_in(
    out: Path, kind: StageKind, settings: Settings, inputs: dict[str, str], overwrite: bool
) -> Iterator[Stage]:
    """The stage in a folder that is already locked."""
    stage = Stage(out, kind, settings, inputs, overwrite)
    if stage.complete:
        say(f"{kind.name}: {out} is already complete")
    else:
        stage.prepare()
    try:
        yield stage
    except BaseException as error:
        shutil.rmtree(stage.draft, ignore_errors=True)
        # After bad input there is nothing to continue, and the scratch may hold notes.
        is_bad_input = isinstance(error, UserError) and not isinstance(error, MachineFault)
        if stage.scratch.is_dir() and (is_bad_input or not any(stage.scratch.iterdir())):
            shutil.rmtree(out / _WORK)
        raise


@contextmanager
def open_stage(
    out: Path, kind: StageKind, settings: Settings, inputs: dict[str, str], overwrite: bool
) -> Iterator[Stage]:
    with locked(out), stage_in(out, kind, settings, inputs, overwrite) as stage:
        yield stage
