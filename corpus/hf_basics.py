"""The parts of the Hugging Face `datasets` support that import nothing heavy, so that settings can use them."""

import sys
from pathlib import Path
from typing import Annotated, Any

from pydantic import ValidatorFunctionWrapHandler, WrapValidator

# `load_dataset` reads this file to learn which files of a folder hold the data.
DATASET_CONFIG = ".huggingface.yaml"


def is_dataset(value: Any) -> bool:
    """Return whether `value` is a data set, or a dictionary of splits. It does not import `datasets`."""
    datasets = sys.modules.get("datasets")
    names = ("Dataset", "IterableDataset", "DatasetDict", "IterableDatasetDict")
    return any(isinstance(value, getattr(datasets, name, ())) for name in names)


def _keep_dataset(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    return value if is_dataset(value) else validate(value)


def _keep_datasets(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    items = [value] if is_dataset(value) else value
    if isinstance(items, list | tuple) and any(map(is_dataset, items)):
        return [item if is_dataset(item) else validate([item])[0] for item in items]
    return validate(value)


# The types of settings that name notes or labels. In Python they also take data sets.
OptionalNotesPath = Annotated[Path | None, WrapValidator(_keep_dataset)]
NotesPaths = Annotated[list[Path], WrapValidator(_keep_datasets)]


def write_dataset_config(folder: Path, patterns_by_split: dict[str, str]) -> None:
    """Tell `load_dataset` which files of `folder` hold each split, so that it ignores the others."""
    lines = ["configs:", "- config_name: default", "  data_files:"]
    for split, pattern in patterns_by_split.items():
        lines += [f"  - split: {split}", f"    path: {pattern}"]
    (folder / DATASET_CONFIG).write_text("\n".join(lines) + "\n", encoding="utf-8")
