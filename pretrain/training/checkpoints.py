"""Save and find training checkpoints.

A checkpoint holds full (unsharded) tensors by parameter name, so it resumes on any number of processes. One process
writes all of it, which suits encoders of up to a few billion parameters.
"""

import os
import re
import shutil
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
    """A folder of `step-NNNNNNNN` checkpoints, of which the newest `keep` are kept."""

    def __init__(self, folder: Path, keep: int) -> None:
        self._folder = folder
        self._keep = keep

    def save(self, step: int, metadata: dict[str, Any], **state_dicts: dict[str, Tensor]) -> None:
        """Write a checkpoint atomically, with one safetensors file per state dict. Then delete the oldest ones."""
        temporary = self._folder / _TEMPORARY_NAME
        shutil.rmtree(temporary, ignore_errors=True)
        try:
            self._folder.mkdir(mode=0o700, exist_ok=True)
            temporary.mkdir(mode=0o700)
            _write_checkpoint(temporary, step, metadata, state_dicts)
            temporary.rename(self._folder / f"step-{step:08}")
            _fsync(self._folder)
        except (OSError, SafetensorError) as error:
            shutil.rmtree(temporary, ignore_errors=True)
            raise MachineFault(
                f"The checkpoint of step {step} could not be written to {self._folder}: {first_line(error)}. "
                "Earlier checkpoints are intact. Free some disk space and run the same command to continue."
            ) from error
        for old_folder in self._step_folders()[: -self._keep]:
            self._remove(old_folder)

    def load_latest(self) -> Checkpoint | None:
        """Return the newest intact checkpoint. Damaged ones that are newer are removed, with a warning."""
        for folder in reversed(self._step_folders()):
            if checkpoint := _read_checkpoint(folder):
                return checkpoint
            warn(f"the checkpoint {folder} is damaged; going back to the one before it, or to the start")
            self._remove(folder)
        return None

    def clear(self) -> None:
        for folder in self._step_folders():
            self._remove(folder)

    def _step_folders(self) -> list[Path]:
        return sorted(path for path in self._folder.glob("step-*") if re.fullmatch(r"step-\d+", path.name))

    def _remove(self, folder: Path) -> None:
        temporary = self._folder / _TEMPORARY_NAME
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
