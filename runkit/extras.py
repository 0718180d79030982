"""Import optional dependencies, which are not part of the base install."""

from importlib import import_module
from types import ModuleType

from runkit.errors import UserError


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import `module`, or raise a `UserError` that says which pip `extra` to install for `purpose`."""
    try:
        return import_module(module)
    except ImportError as error:
        raise UserError(f"{purpose} needs {module}. In bingli's folder, run: pip install '.[{extra}]'") from error
