"""Protect the inputs and earlier outputs of `redact`, and publish new output only when it is complete."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from redaction.settings import RedactSettings
from runkit.errors import UserError
from runkit.files import files_under


def audit_log_path(out: Path, settings: RedactSettings) -> Path:
    """Return `--log`, or else `OUT.audit.jsonl`."""
    out = out.resolve()
    return settings.log or out.with_name(f"{out.name}.audit.jsonl")


def check_outputs(
    out: Path, targets: Sequence[Path], inputs: Sequence[Path], settings: RedactSettings, overwrite: bool
) -> None:
    """Raise a UserError if the run would replace a file that it must not. `targets` are the files to be written."""
    log = audit_log_path(out, settings)
    review_paths = [path for path in (settings.review, settings.corrections) if path]
    key_files = [settings.key_file] if settings.key_file else []

    flag_paths = [out, log, *review_paths, *key_files]
    if len({path.resolve() for path in flag_paths}) < len(flag_paths):
        raise UserError("--out, --log, --review, --corrections and --key-file must all be different paths.")

    protected = {_file_id(path) for path in (*inputs, *settings.list_files(), *key_files) if path.exists()}
    for path in (*targets, log, *review_paths):
        if path.exists() and _file_id(path) in protected:
            raise UserError(f"{path} is one of the inputs, and an input is never replaced. Choose another --out.")

    for path in (*targets, *review_paths):
        if path.is_file() and not overwrite:
            raise UserError(f"{path} exists. Pass --overwrite to replace it, or choose another path.")

    if settings.corrections and settings.corrections.is_dir() and any(settings.corrections.iterdir()):
        raise UserError(f"{settings.corrections} is not empty, and may hold corrections. Choose a new folder.")

    replaces_one_file = targets == [out] and out.is_file()
    if out.exists() and not out.is_dir() and not replaces_one_file:
        raise UserError(f"{out} is neither a folder nor a regular file that can take this input. Choose another --out.")


def _file_id(path: Path) -> tuple[int, int]:
    """Identify a file, whichever link or spelling of its path is used."""
    status = path.stat()
    return status.st_dev, status.st_ino


@contextmanager
def draft_output(out: Path) -> Iterator[Path]:
    """Yield a temporary path for a file or a folder, and move it to `out` if the block succeeds.

    If `out` is an existing folder, the files are moved into it.
    """
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(dir=out if out.is_dir() else out.parent, prefix=".draft-"))
    draft = scratch / "draft"
    try:
        yield draft
        if not out.is_dir():
            draft.replace(out)
        elif draft.is_dir():
            for path in files_under(draft):
                target = out / path.relative_to(draft)
                target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                path.replace(target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
