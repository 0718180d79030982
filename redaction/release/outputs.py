"""Protect the inputs and earlier outputs of `redact`, and publish new output only when it is complete."""

import shutil
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from redaction.release.report import report_path
from redaction.settings import RedactSettings
from runkit.errors import UserError
from runkit.files import files_under, nearest_existing
from runkit.progress import warn


def audit_log_path(out: Path, settings: RedactSettings) -> Path:
    """Return `--log`, or else `OUT.audit.jsonl`."""
    out = out.resolve()
    return settings.log or out.with_name(f"{out.name}.audit.jsonl")


def journal_path(out: Path) -> Path:
    """Return the hidden file beside the output from which an interrupted run resumes."""
    out = out.resolve()
    return out.with_name(f".{out.name}.resume")


def check_outputs(
    out: Path,
    targets: Sequence[Path],
    inputs: Sequence[Path],
    model_folder: Path | None,
    settings: RedactSettings,
    overwrite: bool,
) -> None:
    """Raise a UserError if the run would replace a file that it must not. `targets` are the files to be written."""
    log, report = audit_log_path(out, settings), report_path(out)
    review_paths = [path for path in (settings.review, settings.corrections) if path]
    key_files = [settings.key_file] if settings.key_file else []

    flag_paths = [out, log, report, *review_paths, *key_files]
    if len({path.resolve() for path in flag_paths}) < len(flag_paths):
        raise UserError("--out, --log, --review, --corrections and --key-file must all be different paths.")

    _check_places(out, [log, *review_paths], key_files, model_folder)
    _check_no_input_is_replaced([*targets, log, report, *review_paths], inputs, model_folder, settings)

    # What an earlier run has left beside its output goes with that output.
    beside = [path for path in (log, report) if path == settings.log or not _is_written_by_redact(path)]
    if not overwrite:
        _check_no_file_exists([*targets, *review_paths, *beside])

    replaces_one_file = targets == [out] and out.is_file()
    if out.exists() and not out.is_dir() and not replaces_one_file:
        raise UserError(f"{out} is neither a folder nor a regular file that can take this input. Choose another --out.")
    for path in filter(None, (*targets, log, report, settings.review)):
        _check_can_be_a_file(path)
    if settings.corrections:
        _check_corrections(settings.corrections, settings, [out, log, settings.review, *key_files])


def check_draft(
    draft: Path, out: Path, inputs: Sequence[Path], model_folder: Path | None, settings: RedactSettings, overwrite: bool
) -> None:
    """Check the targets of a draft folder's files. A file that was renamed could not be checked before the run."""
    targets = [out / path.relative_to(draft) for path in files_under(draft)]
    _check_no_input_is_replaced(targets, inputs, model_folder, settings)
    if not overwrite:
        _check_no_file_exists(targets)
    for target in targets:
        _check_can_be_a_file(target)


def _check_no_input_is_replaced(
    written: Sequence[Path], inputs: Sequence[Path], model_folder: Path | None, settings: RedactSettings
) -> None:
    model_files = files_under(model_folder) if model_folder else []
    read_paths = (*inputs, *model_files, *settings.list_files(), settings.key_file)
    protected = {_file_id(path) for path in read_paths if path and path.exists()}
    for path in written:
        if path.exists() and _file_id(path) in protected:
            raise UserError(f"{path} is one of the inputs, and an input is never replaced. Choose another --out.")


def _check_no_file_exists(paths: Sequence[Path]) -> None:
    for path in paths:
        if path.is_file():
            raise UserError(f"{path} exists. Pass --overwrite to replace it, or choose another path.")


def _check_can_be_a_file(path: Path) -> None:
    if path.is_dir():
        raise UserError(f"{path} is a folder, where a file has to be written. Move it, or choose another path.")
    _check_can_be_a_folder(path.parent)


def _check_can_be_a_folder(path: Path) -> None:
    existing = nearest_existing(path)
    if not existing.is_dir():
        raise UserError(f"{existing} is a file, where a folder is needed. Move it, or choose another path.")


def _check_corrections(corrections: Path, settings: RedactSettings, other_paths: list[Path | None]) -> None:
    if corrections.is_dir() and any(corrections.iterdir()):
        raise UserError(f"{corrections} is not empty, and may hold corrections. Choose a new folder.")
    if settings.corrections_format == "brat":
        _check_can_be_a_folder(corrections)
    else:
        _check_can_be_a_file(corrections)
    for path in other_paths:
        if path and path.resolve().is_relative_to(corrections.resolve()):
            raise UserError(f"{path} is inside --corrections, which must be empty. Choose another path.")


def _check_places(out: Path, written: list[Path], key_files: list[Path], model_folder: Path | None) -> None:
    for path in (*written, *key_files):
        if path.resolve().is_relative_to(out.resolve()):
            raise UserError(f"{path} is inside the output, and would be released with it. Choose another path.")
    for path in (out, *written):
        if model_folder and path.resolve().is_relative_to(model_folder.resolve()):
            raise UserError(f"{path} is inside the de-identifier's folder. Choose another path.")


def _is_written_by_redact(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        start = b"".join(stream.read(40).split())
    return not start or start.startswith(b'{"format_version":')


def _file_id(path: Path) -> tuple[int, int]:
    """Identify a file, whichever link or spelling of its path is used."""
    status = path.stat()
    return status.st_dev, status.st_ino


@contextmanager
def draft_output(out: Path) -> Iterator[Path]:
    """Lock `out`, yield a temporary path for a file or a folder, and move it to `out` if the block succeeds.

    If `out` is an existing folder, the files are moved into it, so call `check_draft` in the block.
    """
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    existed = out.exists()
    scratch = out / ".draft" if out.is_dir() else out.with_name(f".draft-{out.name}")
    with _locked(out):
        if out.exists() and not existed:
            raise UserError(f"Another job has just written {out}. Choose another --out.")
        # A run that was killed leaves its draft behind.
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(mode=0o700)
        draft = scratch / "draft"
        try:
            yield draft
            if not out.is_dir():
                draft.replace(out)
            elif draft.is_dir():
                _move_into(out, draft)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _move_into(out: Path, draft: Path) -> None:
    targets = {path: out / path.relative_to(draft) for path in files_under(draft)}
    for path, target in targets.items():
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.replace(target)
    if num_others := len(files_under(out)) - len(targets):
        warn(f"{out} also holds {num_others:,} file(s) that this run did not write or verify")


@contextmanager
def _locked(out: Path) -> Iterator[None]:
    path = out.with_name(f".{out.name}.lock")
    lock = FileLock(path, timeout=0, mode=0o600)
    try:
        lock.acquire()
    except Timeout:
        raise UserError(f"Another job is writing to {out}. Wait for it to finish, or choose another --out.") from None
    try:
        yield
    finally:
        with suppress(OSError):
            path.unlink()
        lock.release()


@contextmanager
def exit_on_sigterm() -> Iterator[None]:
    """Turn SIGTERM into `SystemExit`, so that drafts with unverified text are removed."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
