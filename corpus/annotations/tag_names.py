"""Find the names of numbered tags: in a table's metadata, in a file beside the labels, or in --tag-names."""

import json
from collections.abc import Iterator
from pathlib import Path, PurePath, PurePosixPath
from typing import Any

from corpus.readers.encoding import open_text
from corpus.readers.formats.arrow import TABLE_SUFFIXES, read_schema
from corpus.readers.source import MAX_RECORD_CHARS, Source, zip_members
from runkit.errors import UserError

# The files that describe a data set. Earlier ones are preferred.
DESCRIPTION_FILES = ("dataset_info.json", "dataset_infos.json", "label2id.json", "id2label.json")
# The key of names that apply to any column.
_ANY_COLUMN = ""


class TagNames:
    """The names of one file's numbered tags. They are looked up only if a tag is a number."""

    def __init__(self, source: Source, flag: str | None = None) -> None:
        self._source = source
        self._flag = flag
        self._by_column: dict[str, list[str]] | None = None

    def of(self, column: str) -> list[str] | None:
        """Return the names of the numbers in a column or key, or None if they are not known."""
        if self._by_column is None:
            self._by_column = {_ANY_COLUMN: _parse_flag(self._flag)} if self._flag else _read_stored_names(self._source)
        return self._by_column.get(column) or self._by_column.get(_ANY_COLUMN)


def _parse_flag(flag: str) -> list[str]:
    """Read --tag-names: a list with commas, or a file with a name on each line or in JSON."""
    if "," in flag:
        return [name.strip() for name in flag.split(",")]
    if not Path(flag).is_file():
        raise UserError(f"--tag-names {flag} is neither a file nor a list such as O,B-PER,I-PER. Check the path.")
    source = Source(Path(flag))
    if source.suffix != ".json":
        return _read_text(source).split()
    if names := _names_in_list_or_mapping(_read_json(source)):
        return names
    raise UserError(f"{flag} is not a list of tag names, or an object that numbers them from 0. Correct it.")


def _read_stored_names(source: Source) -> dict[str, list[str]]:
    if source.suffix in TABLE_SUFFIXES:
        stored = (read_schema(source).metadata or {}).get(b"huggingface")
        if stored and (names := dict(_class_labels(_parse_json(stored, source)))):
            return names
    for description in _descriptions_beside(source):
        value = _read_json(description)
        if names := dict(_class_labels(value)):
            return names
        if any_names := _names_in_list_or_mapping(value):
            return {_ANY_COLUMN: any_names}
    return {}


def _descriptions_beside(source: Source) -> list[Source]:
    """Return the description files that belong to `source`."""
    if source.member:
        members: dict[PurePath, Source] = {
            PurePosixPath(member.member or ""): member for member in zip_members(source.path)
        }
        return [members[path] for path in _description_paths(PurePosixPath(source.member)) if path in members]
    return [Source(path) for path in map(Path, _description_paths(source.path.absolute())) if path.is_file()]


def _description_paths(file: PurePath) -> list[PurePath]:
    # The Hugging Face Hub keeps the files of a data set in data/. Any other folder above may hold another data set.
    folders = [file.parent, file.parent.parent] if file.parent.name == "data" else [file.parent]
    return [folder / name for folder in folders for name in DESCRIPTION_FILES]


def _class_labels(value: Any, column: str = "") -> Iterator[tuple[str, list[str]]]:
    """Yield each `ClassLabel` in the JSON form of Hugging Face features, with the key that it describes."""
    if isinstance(value, list):
        for item in value:
            yield from _class_labels(item, column)
    elif isinstance(value, dict) and value.get("_type") == "ClassLabel" and isinstance(value.get("names"), list):
        names = list(map(str, value["names"]))
        # `ClassLabel(num_classes=3)` calls them 0, 1 and 2.
        if not all(map(str.isdecimal, names)):
            yield column, names
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _class_labels(item, column if key == "feature" else key)


def _names_in_list_or_mapping(value: Any) -> list[str] | None:
    """Read ["O", "B-PER"], {"O": 0, "B-PER": 1} or {"0": "O", "1": "B-PER"}."""
    if isinstance(value, dict):
        by_number = {str(item): key for key, item in value.items() if isinstance(item, int)} or value
        value = [by_number.get(str(number)) for number in range(len(by_number))]
    return value if isinstance(value, list) and all(isinstance(name, str) for name in value) else None


def _read_text(source: Source) -> str:
    with open_text(source, None) as stream:
        return stream.read(MAX_RECORD_CHARS)


def _read_json(source: Source) -> Any:
    return _parse_json(_read_text(source), source)


def _parse_json(content: str | bytes, source: Source) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{source} does not give the names of the tags as valid JSON. Export it again.") from error
