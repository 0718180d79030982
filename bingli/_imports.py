"""The set-up that `import bingli` does before any other package is imported."""

import ast
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

_PACKAGES = frozenset({"launch", "redaction", "tagging", "pretrain", "tokenization", "corpus", "runkit"})
_INSTALL_FOLDER = Path(__file__).resolve().parent.parent


def read_public_api() -> dict[str, str]:
    """Return the module of each name that `_api.py` imports, without running those imports."""
    source = Path(__file__).with_name("_api.py").read_text(encoding="utf-8")
    imports = [node for node in ast.parse(source).body if isinstance(node, ast.ImportFrom)]
    return {alias.name: str(node.module) for node in imports for alias in node.names}


def pin_bingli_packages() -> None:
    """Make names such as `corpus` and `pretrain` always import bingli's packages.

    Python looks in a script's folder first, and users often keep a `pretrain.py` or a `corpus/` there.
    """
    for name in _PACKAGES & sys.modules.keys():
        origin = getattr(sys.modules[name], "__file__", None)
        if origin is None or Path(origin).resolve().parent != _INSTALL_FOLDER / name:
            raise ImportError(
                f"This program has imported its own '{name}', a name that bingli needs. Rename that module."
            )
    sys.meta_path.insert(0, _BingliPackageFinder)


def set_openmp_defaults() -> None:
    """Set the OpenMP variables that suit this CPU, unless the user has. PyTorch reads them when it is imported."""
    from runkit.processor import openmp_environment

    for name, value in openmp_environment().items():
        os.environ.setdefault(name, value)


class _BingliPackageFinder:
    """An import hook that looks for bingli's top-level packages only where bingli is installed."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None = None, target: ModuleType | None = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [str(_INSTALL_FOLDER)]) if name in _PACKAGES else None
