"""Read a format through a plug-in: a function that another package registers in the group `bingli.readers`.

The entry point is named for the suffix, such as `note` for `.note` files. The function takes the file as a binary
stream and yields a dict for each note, with `text` and optionally `id` and `patient_id`.
"""

import traceback
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import IO, Any

from corpus.document import BadRecord
from corpus.readers.records import Record, Records
from corpus.readers.source import Source
from corpus.settings import ReadSettings
from runkit.errors import UserError
from runkit.plugins import READERS, load_plugin, plugin_names


def plugin_names_by_suffix() -> dict[str, str]:
    """Map each suffix that a plug-in claims to the plug-in's name, without importing any plug-in."""
    return {"." + name.lower().removeprefix("."): name for name in plugin_names(READERS)}


def load_reader_plugin(suffix: str) -> Callable[[IO[bytes]], Iterable[Any]]:
    name = plugin_names_by_suffix()[suffix]
    read = load_plugin(READERS, name)
    if not callable(read):
        raise UserError(f"The reader plug-in '{name}' is not a function. Write its entry point as MODULE:FUNCTION.")
    return read


def read_with_plugin(source: Source, settings: ReadSettings) -> Records:
    """Yield the records that the plug-in for the file's suffix returns, each checked."""
    read = load_reader_plugin(source.suffix)
    plugin = f"the reader plug-in '{plugin_names_by_suffix()[source.suffix]}'"
    num_read = 0
    with source.open() as stream:
        try:
            for values in read(stream):
                num_read += 1
                location = f"{source}#{num_read}"
                if problem := _find_problem(values):
                    yield BadRecord(location, f"{plugin} returned a record {problem}. Fix the plug-in.")
                else:
                    yield Record(location, dict(values))
        except UserError as error:
            # By its contract, a UserError quotes no note.
            raise UserError(f"{source}: {plugin} stopped: {error}") from None
        except Exception as error:
            # The exception's own message is left out, because it may quote a note.
            frame = traceback.extract_tb(error.__traceback__)[-1]
            raise UserError(
                f"{source}: {plugin} raised {type(error).__name__} ({Path(frame.filename).name}, line {frame.lineno}) "
                f"after {num_read:,} record(s). Check that the file is not damaged, or fix the plug-in."
            ) from None


def _find_problem(values: Any) -> str | None:
    """Say what is wrong with a plug-in's record, without quoting it. Return None if nothing is."""
    if not isinstance(values, Mapping):
        return f"of type {type(values).__name__}, not a dict"
    if not all(isinstance(key, str) for key in values):
        return "with a key that is not a string"
    if not isinstance(values.get("text"), str):
        return "without a string under the key 'text'"
    for key in ("id", "patient_id"):
        if not isinstance(values.get(key), str | int | None):
            return f"whose '{key}' is neither a string nor an integer"
    return None
