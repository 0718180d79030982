"""Checkpoints: whole weights and optimiser state by parameter name, so that they fit any number of processes.

One process writes it all, which suits encoders of up to a few billion parameters.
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
_STATE = "state.json"
_PARTIAL = "step-partial"


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    step: int
    notes: dict[str, Any]

    def tensors(self, name: str) -> dict[str, Tensor]:
        return load_file(self.folder / f"{name}.safetensors")


class Checkpoints:
    def __init__(self, folder: Path, keep: int) -> None:
        self._folder, self._keep = folder, keep

    def save(self, step: int, notes: dict[str, Any], **tensors: dict[str, Tensor]) -> None:
        partial = self._folder / _PARTIAL
        shutil.rmtree(partial, ignore_errors=True)
        try:
            self._folder.mkdir(mode=0o700, exist_ok=True)
            partial.mkdir(mode=0o700)
            checksums = {}
            for name, values in tensors.items():
                path = partial / f"{name}.safetensors"
                save_file({key: value.contiguous() for key, value in values.items()}, path)
                _flush(path)
                checksums[path.name] = fingerprint([path])
            state = {"format_version": _FORMAT_VERSION, "step": step, "notes": notes, "checksums": checksums}
            write_json(partial / _STATE, state | {"seal": _seal(state)})
            partial.rename(self._folder / f"step-{step:08}")
            _flush(self._folder)
        except (OSError, SafetensorError) as error:
            shutil.rmtree(partial, ignore_errors=True)
            raise MachineFault(
                f"The checkpoint of step {step} could not be written to {self._folder}: {first_line(error)}. "
                "Earlier checkpoints are whole. Free some disk space and run the same command to continue."
            ) from error
        for old in self._saved()[: -self._keep]:
            self._remove(old)

    def newest(self) -> Checkpoint | None:
        """The newest whole checkpoint. Damaged ones after it are removed, with a warning."""
        for folder in reversed(self._saved()):
            if checkpoint := _open(folder):
                return checkpoint
            warn(f"the checkpoint {folder} is damaged; going back to the one before it, or to the start")
            self._remove(folder)
        return None

    def clear(self) -> None:
        for folder in self._saved():
            self._remove(folder)

    def _saved(self) -> list[Path]:
        return sorted(path for path in self._folder.glob("step-*") if re.fullmatch(r"step-\d+", path.name))

    def _remove(self, folder: Path) -> None:
        # Renamed first, so that a kill cannot leave half a checkpoint under its own name.
        shutil.rmtree(self._folder / _PARTIAL, ignore_errors=True)
        shutil.rmtree(folder.rename(self._folder / _PARTIAL))


def _open(folder: Path) -> Checkpoint | None:
    try:
        state = read_json(folder / _STATE)
    except (FileNotFoundError, UserError):
        return None
    if isinstance(state.get("format_version"), int):
        check_format(folder / _STATE, state, _FORMAT_VERSION)
    if state.pop("seal", None) != _seal(state):
        return None
    for name, checksum in state["checksums"].items():
        if not (folder / name).is_file() or fingerprint([folder / name]) != checksum:
            return None
    return Checkpoint(folder, state["step"], state["notes"])


def _seal(state: dict[str, Any]) -> str:
    return xxhash.xxh3_64_hexdigest(repr(state).encode())


def _flush(path: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
