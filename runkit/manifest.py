"""Create, read and check `manifest.json`, which records how a stage's output folder was made.

Its keys are:

    stage, format_version   the stage that wrote the folder, and the version of its file layout
    complete                false until every output file is in place
    settings, seed          the settings that it ran with
    inputs                  a fingerprint of each input, by name
    resolved                the values that automatic settings took, and relative paths to input folders
    versions                the versions of the main libraries
    files                   the size of each file that the stage wrote, by relative path
"""

import os
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from runkit.errors import UserError
from runkit.files import check_format, fingerprint, read_json
from runkit.settings import Settings

MANIFEST = "manifest.json"
_LIBRARIES = ("bingli", "torch", "transformers", "tokenizers", "accelerate", "gensim", "rjieba", "numpy", "pyarrow")

Manifest = dict[str, Any]


@dataclass(frozen=True)
class StageKind:
    """The fixed description of a stage: its command name, and what it writes to its output folder."""

    name: str
    format_version: int
    # The top-level files and folders that the stage writes. If one exists and bingli did not write it, the stage
    # stops before it does any work.
    outputs: tuple[str, ...]
    # Glob patterns for what it writes directly to the folder while it runs, so that a job can be monitored and resumed.
    in_place: tuple[str, ...] = ()


def new_manifest(kind: StageKind, settings: Settings, inputs: dict[str, str]) -> Manifest:
    """Return the manifest of a run that has not written any file yet."""
    setting_values = settings.model_dump(mode="json")
    return {
        "format_version": kind.format_version,
        "stage": kind.name,
        "complete": False,
        "settings": setting_values,
        "seed": setting_values.get("seed"),
        "inputs": inputs,
        "versions": _library_versions(),
        "files": {},
    }


def read_manifest(folder: Path, kind: StageKind) -> Manifest | None:
    """Return the folder's manifest, or None if it has none.

    Raises a `UserError` if another stage, another tool or a newer format version wrote the manifest.
    """
    path = folder / MANIFEST
    if not path.is_file():
        return None
    manifest = read_json(path)
    if manifest.get("stage") != kind.name:
        found = f"the output of `bingli {manifest['stage']}`" if "stage" in manifest else f"another tool's {MANIFEST}"
        raise UserError(f"{folder} holds {found}, not the output of `bingli {kind.name}`. Choose another folder.")
    check_format(path, manifest, kind.format_version)
    return manifest


def open_finished(folder: Path, kind: StageKind) -> Manifest:
    """Return the manifest of a finished output folder, so that a later stage can read the folder.

    Raises a `UserError` if the folder is missing, unfinished, damaged or the output of another stage.
    """
    command = f"`bingli {kind.name}`"
    if not folder.exists():
        raise UserError(f"{folder} does not exist. Check the path, or create it with {command}.")
    manifest = read_manifest(folder, kind)
    if manifest is None:
        raise UserError(f"{folder} is not an output folder of {command}. Run that first, and pass its --out here.")
    if not manifest["complete"]:
        raise UserError(f"{folder} is unfinished. Run the same {command} command again to finish it.")
    if damaged_file := find_damaged_file(folder, manifest):
        raise UserError(f"{damaged_file} is missing or has changed. Run {command} again to restore it.")
    return manifest


def was_written_by(folder: Path, kind: StageKind) -> bool:
    """Return whether `folder` is an output folder of this stage, finished or not."""
    path = folder / MANIFEST
    return path.is_file() and read_json(path).get("stage") == kind.name


def describe_changes(manifest: Manifest, settings: Settings, inputs: dict[str, str]) -> list[str]:
    """Return a phrase for every setting and input that differs from `manifest`. Runtime fields are ignored."""
    # A setting that the manifest lacks was added in a later version, so the stored run used its default.
    stored_settings = settings.defaults() | manifest["settings"]
    changes = []
    for name, value in settings.result_fields().items():
        if stored_settings[name] != value:
            changes.append(f"{name} was {stored_settings[name]!r}, now {value!r}")
    for name, input_fingerprint in inputs.items():
        # An optional input that is not given has an empty fingerprint.
        if manifest["inputs"].get(name, "") != input_fingerprint:
            changes.append(f"the {name} changed")
    return changes


def find_damaged_file(folder: Path, manifest: Manifest) -> Path | None:
    """Return the first file in `manifest` that is missing or has a different size, or None if all are intact."""
    for name, size in manifest["files"].items():
        path = folder / name
        if not path.is_file() or path.stat().st_size != size:
            return path
    return None


def manifest_files(folder: Path, manifest: Manifest, prefix: str) -> list[Path]:
    """Return the files in `manifest` whose relative path starts with `prefix`, sorted."""
    return [folder / name for name in sorted(manifest["files"]) if name.startswith(prefix)]


def content_fingerprint(folder: Path, manifest: Manifest, prefix: str = "") -> str:
    """Return a hash of the files in `manifest` whose relative path starts with `prefix`."""
    return fingerprint(manifest_files(folder, manifest, prefix))


def link_to(target: Path, folder: Path) -> str:
    """Return the path from an output `folder` to its input `target`, to store under the manifest's `resolved` key.

    The path is relative, so that the two folders can be moved together.
    """
    return os.path.relpath(target.resolve(), folder.resolve())


def link_target(folder: Path, link: str | None) -> Path | None:
    """Return the path that `link_to` stored in `folder`, whether or not it still exists."""
    return None if link is None else (folder.resolve() / link).resolve()


def find_link(folder: Path, manifest: Manifest, name: str) -> Path | None:
    """Return the input folder that the manifest stores as `name`, or None if it is gone."""
    target = link_target(folder, manifest.get("resolved", {}).get(name))
    return target if target and target.is_dir() else None


def follow_link(folder: Path, manifest: Manifest, name: str, flag: str) -> Path:
    """Return the input folder that the manifest stores as `name`. If it is gone, tell the user to pass `flag`."""
    if target := find_link(folder, manifest, name):
        return target
    raise UserError(f"The input that {folder} was made from cannot be found. Give its location with {flag}.")


def _library_versions() -> dict[str, str]:
    versions = {}
    for library in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    return versions
