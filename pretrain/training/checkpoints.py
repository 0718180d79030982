"""Save and find training checkpoints.

A checkpoint holds full (unsharded) tensors by parameter name, so it resumes on any number of processes. One process
writes all of it, which suits encoders of up to a few billion parameters.
"""

import math
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xxhash
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from runkit.errors import MachineFault, UserError, first_line
from runkit.files import check_format, fingerprint, read_json, write_json
from runkit.progress import warn

_FORMAT_VERSION = 1
_STATE_FILE = "state.json"
# A checkpoint has this name while it is written or deleted, so a kill never leaves half of one under a step's name.
_TEMPORARY_NAME = "step-partial"


@dataclass(frozen=True)
class Checkpoint:
    """A saved checkpoint whose checksums have been verified."""

    folder: Path
    step: int
    # The JSON values that the training loop saved with the tensors.
    notes: dict[str, Any]

    def tensors(self, name: str) -> dict[str, Tensor]:
        """Load the state dict that was saved under `name`."""
        return load_file(self.folder / f"{name}.safetensors")


class Checkpoints:
    """A folder of `step-NNNNNNNN` checkpoints, of which the newest `keep` are kept.

    `write_extra_files` gets the folder and the step of each new checkpoint. Its files are not needed for resuming.
    """

    def __init__(self, folder: Path, keep: int, write_extra_files: Callable[[Path, int], None] | None = None) -> None:
        self.folder = folder
        self._keep = keep
        self._write_extra_files = write_extra_files
        # A step whose checkpoint is kept however old it is.
        self.pinned_step: int | None = None

    def save(self, step: int, metadata: dict[str, Any], **state_dicts: dict[str, Tensor]) -> None:
        """Write a checkpoint atomically, with one safetensors file per state dict. Then delete the oldest ones."""
        with atomic_step_folder(self.folder, step, "checkpoint") as folder:
            _write_checkpoint(folder, step, metadata, state_dicts)
            if self._write_extra_files:
                self._write_extra_files(folder, step)
        for old_step, old_folder in list(step_folders(self.folder).items())[: -self._keep]:
            if old_step != self.pinned_step:
                _remove(old_folder)

    def load_latest(self, up_to_step: float = math.inf) -> Checkpoint | None:
        """Return the newest intact checkpoint. Damaged ones that are newer are removed, with a warning."""
        for step, folder in reversed(step_folders(self.folder).items()):
            if step > up_to_step:
                continue
            if checkpoint := _read_checkpoint(folder):
                return checkpoint
            warn(f"the checkpoint {folder} is damaged; going back to the one before it, or to the start")
            _remove(folder)
        return None

    def clear(self) -> None:
        remove_steps_after(self.folder, -1)


def step_folder(parent: Path, step: int) -> Path:
    return parent / f"step-{step:08}"


def step_folders(parent: Path) -> dict[int, Path]:
    """Return the checkpoints or snapshots in `parent` by their steps, oldest first."""
    folders = sorted(path for path in parent.glob("step-*") if re.fullmatch(r"step-\d+", path.name))
    return {int(folder.name.removeprefix("step-")): folder for folder in folders}


def remove_steps_after(parent: Path, last_kept_step: int) -> None:
    for step, folder in reversed(step_folders(parent).items()):
        if step > last_kept_step:
            _remove(folder)


@contextmanager
def atomic_step_folder(parent: Path, step: int, what: str) -> Iterator[Path]:
    """Yield an empty folder that gets the step's name if the `with` block succeeds. `what` names it in an error."""
    temporary = parent / _TEMPORARY_NAME
    shutil.rmtree(temporary, ignore_errors=True)
    try:
        parent.mkdir(mode=0o700, exist_ok=True)
        temporary.mkdir(mode=0o700)
        yield temporary
        temporary.rename(step_folder(parent, step))
        _fsync(parent)
    except (OSError, SafetensorError) as error:
        raise MachineFault(
            f"The {what} of step {step} could not be written to {parent}: {first_line(error)}. "
            "Earlier checkpoints are intact. Free some disk space and run the same command to continue."
        ) from error
    finally:
        shutil.rmtree(temporary, ignore_errors=True)


def _remove(folder: Path) -> None:
    temporary = folder.with_name(_TEMPORARY_NAME)
    shutil.rmtree(temporary, ignore_errors=True)
    shutil.rmtree(folder.rename(temporary))


def _write_checkpoint(
    folder: Path, step: int, metadata: dict[str, Any], state_dicts: dict[str, dict[str, Tensor]]
) -> None:
    checksums = {}
    for name, state_dict in state_dicts.items():
        path = folder / f"{name}.safetensors"
        save_file({key: tensor.contiguous() for key, tensor in state_dict.items()}, path)
        _fsync(path)
        checksums[path.name] = fingerprint([path])
    state = {"format_version": _FORMAT_VERSION, "step": step, "notes": metadata, "checksums": checksums}
    write_json(folder / _STATE_FILE, state | {"seal": _state_checksum(state)})


def _read_checkpoint(folder: Path) -> Checkpoint | None:
    """Return the checkpoint in `folder`, or None if any of its files is missing or damaged."""
    try:
        state = read_json(folder / _STATE_FILE)
    except (FileNotFoundError, UserError):
        return None
    # A checkpoint from a newer release must be refused, and not be deleted as damaged.
    if isinstance(state.get("format_version"), int):
        check_format(folder / _STATE_FILE, state, _FORMAT_VERSION)
    stored_checksum = state.pop("seal", None)
    if stored_checksum != _state_checksum(state):
        return None
    for name, checksum in state["checksums"].items():
        if not (folder / name).is_file() or fingerprint([folder / name]) != checksum:
            return None
    return Checkpoint(folder, state["step"], state["notes"])


def _state_checksum(state: dict[str, Any]) -> str:
    return xxhash.xxh3_64_hexdigest(repr(state).encode())


def _fsync(path: Path) -> None:
    """Force a file, or a folder's list of entries, to disk."""
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
