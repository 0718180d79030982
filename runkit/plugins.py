"""Find and load the readers and detectors that other installed packages register as entry points."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from runkit.errors import UserError

READERS = "bingli.readers"
DETECTORS = "bingli.detectors"


@cache
def _entry_points(group: str) -> tuple[EntryPoint, ...]:
    return tuple(entry_points(group=group))


def plugin_names(group: str) -> list[str]:
    """Return the names registered under `group`, without importing any plug-in."""
    return sorted({entry.name for entry in _entry_points(group)})


def load_plugin(group: str, name: str) -> Any:
    """Import and return the object registered as `name`, which must be one of `plugin_names(group)`.

    Raises a `UserError` if two different objects have that name, or if the import fails.
    """
    entry, *duplicates = (entry for entry in _entry_points(group) if entry.name == name)
    conflicts = {duplicate.value for duplicate in duplicates} - {entry.value}
    if conflicts:
        raise UserError(
            f"The plug-in '{name}' is registered twice, as {entry.value} and {min(conflicts)}. Uninstall one."
        )
    try:
        return entry.load()
    except Exception as error:
        raise UserError(
            f"The plug-in '{name}' ({entry.value}) could not be imported: {error}. Repair or uninstall its package."
        ) from error
