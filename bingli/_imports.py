"""What must be settled before the other packages are imported."""

import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

_PACKAGES = frozenset({"launch", "redaction", "tagging", "pretrain", "tokenization", "corpus", "runkit"})
_HOME = Path(__file__).resolve().parent.parent


class _OwnPackages:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None = None, target: ModuleType | None = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [str(_HOME)]) if name in _PACKAGES else None


def prepare_for_torch() -> None:
    from runkit.processor import openmp_environment

    for name, value in openmp_environment().items():
        os.environ.setdefault(name, value)


def pin_own_packages() -> None:
    """Python looks in a script's folder first, and users keep a `pretrain.py` or a `corpus/` there."""
    for name in _PACKAGES & sys.modules.keys():
        origin = getattr(sys.modules[name], "__file__", None)
        if origin is None or Path(origin).resolve().parent != _HOME / name:
            raise ImportError(
                f"This program has imported its own '{name}', a name that bingli needs. Rename that module."
            )
    sys.meta_path.insert(0, _OwnPackages)
