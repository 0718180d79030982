"""Turn a hospital's notes into its own language models, and score them on de-identification.

The names in `_api.py` are the public API. Everything else, in this package and beside it, is internal.
Each name is imported on first use, so `import bingli` does not load PyTorch.
"""

import sys

# `python -m bingli` puts the working folder first on the path, where a user's tokenize.py or random.py would hide
# the standard library's. While Python imports the module named by -m, `sys.argv[0]` is "-m".
if sys.argv[:1] == ["-m"] and not sys.flags.safe_path and sys.orig_argv[-len(sys.argv) :][:1] == ["bingli"]:
    del sys.path[0]

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bingli._imports import pin_bingli_packages, read_public_api, set_openmp_defaults

_MODULE_OF_NAME = read_public_api()

if TYPE_CHECKING:
    from bingli._api import *  # noqa: F403
else:
    __all__ = sorted(_MODULE_OF_NAME)

pin_bingli_packages()
set_openmp_defaults()


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF_NAME:
        raise AttributeError(f"module 'bingli' has no attribute '{name}'")
    return getattr(import_module(_MODULE_OF_NAME[name]), name)


def __dir__() -> list[str]:
    return sorted(_MODULE_OF_NAME)
