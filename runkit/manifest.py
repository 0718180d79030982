"""`manifest.json`: what a stage's folder was made from, and which files in it are the stage's own."""

import os
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from runkit.errors import UserError
from runkit.files import check_format, fingerprint, read_json
from runkit.settings import Settings

MANIFEST = "manifest.json"
_LIBRARIES = ("bingli", "torch", "transformers", "tokenizers", "accelerate", "gensim", "rjieba", "numpy", "pyarrow")


@dataclass(frozen=True)
class StageKind:
    name: str
    format_version: int
    # Top-level names that the stage writes. A stranger's file by one of these names stops it before any work.
    outputs: tuple[str, ...]
    # Globs of what it writes in place while it runs, so that a job can be watched and resumed.
    live: tuple[str, ...] = ()


def new_manifest(kind: StageKind, settings: Settings, inputs: dict[str, str]) -> dict[str, Any]:
    values = settings.model_dump(mode="json")
    return {
        "format_version": kind.format_version,
        "stage": kind.name,
        "complete": False,
        "settings": values,
        "seed": values.get("seed"),
        "inputs": inputs,
        "versions": _library_versions(),
        "files": {},
    }


def read_manifest(folder: Path, kind: StageKind) -> dict[str, Any] | None:
    path = folder / MANIFEST
    if not path.is_file():
        return None
    manifest = read_json(path)
    if manifest.get("stage") != kind.name:
        found = f"the output of `bingli {manifest['stage']}`" if "stage" in manifest else f"another tool's {MANIFEST}"
        raise UserError(f"{folder} holds {found}, not that of `bingli {kind.name}`. Name another folder.")
    check_format(path, manifest, kind.format_version)
    return manifest


def differences(manifest: dict[str, Any], settings: Settings, inputs: dict[str, str]) -> list[str]:
    # A setting newer than the folder had its default then.
    before = settings.defaults() | manifest["settings"]
    changed = [
        f"{name} was {before[name]!r}, now {value!r}"
        for name, value in settings.decisive().items()
        if before[name] != value
    ]
    return changed + [f"the {name} changed" for name, value in inputs.items() if manifest["inputs"].get(name) != value]


def first_damaged(folder: Path, manifest: dict[str, Any]) -> Path | None:
    """A file of the stage's that is gone or has another size."""
    for name, size in manifest["files"].items():
        path = folder / name
        if not path.is_file() or path.stat().st_size != size:
            return path
    return None


def open_finished(folder: Path, kind: StageKind) -> dict[str, Any]:
    """The manifest of a folder that a later stage reads."""
    command = f"`bingli {kind.name}`"
    if not folder.exists():
        raise UserError(f"{folder} does not exist. Check the path, or make it with {command}.")
    manifest = read_manifest(folder, kind)
    if manifest is None:
        raise UserError(f"{folder} is not a folder that {command} wrote. Run that first, and name its --out here.")
    if not manifest["complete"]:
        raise UserError(f"{folder} is unfinished. Run the same {command} command again to finish it.")
    if damaged := first_damaged(folder, manifest):
        raise UserError(f"{damaged} is missing or has changed. Run {command} again to restore it.")
    return manifest


def was_written_by(folder: Path, kind: StageKind) -> bool:
    return (folder / MANIFEST).is_file() and read_json(folder / MANIFEST).get("stage") == kind.name


def link_to(target: Path, folder: Path) -> str:
    """For `resolved`. It is relative, so that folders can move together."""
    return os.path.relpath(target.resolve(), folder.resolve())


def follow_link(folder: Path, manifest: dict[str, Any], name: str, flag: str) -> Path:
    link = manifest.get("resolved", {}).get(name)
    if link is None or not (target := folder.resolve() / link).is_dir():
        raise UserError(f"What {folder} was made from is not where it was. Name it with {flag}.")
    return target.resolve()


def own_files(folder: Path, manifest: dict[str, Any], prefix: str) -> list[Path]:
    return [folder / name for name in sorted(manifest["files"]) if name.startswith(prefix)]


def content_fingerprint(folder: Path, manifest: dict[str, Any], prefix: str = "") -> str:
    return fingerprint(own_files(folder, manifest, prefix))


def _library_versions() -> dict[str, str]:
    versions = {}
    for library in _LIBRARIES:
        try:
            versions[library] = metadata.version(library)
        except metadata.PackageNotFoundError:
            continue
    return versions
