"""DeepSpeed settings, shipped or the user's own."""

import importlib.util
from pathlib import Path
from typing import Any

from runkit.errors import UserError
from runkit.files import read_json, require_file
from runkit.progress import warn

_SHIPPED = Path(__file__).parent / "zero"
# These come from `pretrain`'s flags, so that a run is the same under every engine.
_OURS = (
    "train_batch_size",
    "train_micro_batch_size_per_gpu",
    "gradient_accumulation_steps",
    "gradient_clipping",
    "optimizer",
    "scheduler",
    "fp16",
    "bf16",
)


def deepspeed_settings(name: str) -> dict[str, Any]:
    shipped = {path.stem: path for path in sorted(_SHIPPED.glob("*.json"))}
    if name not in shipped and not Path(name).exists():
        raise UserError(f"--deepspeed {name} is not a file, nor one of {', '.join(shipped)}. Name one of those.")
    path = shipped.get(name) or require_file(Path(name))
    config = _without_auto(read_json(path))
    zero = config.get("zero_optimization")
    if not isinstance(zero, dict) or zero.get("stage") not in (1, 2, 3):
        raise UserError(f"{path} needs zero_optimization.stage set to 1, 2 or 3. For plain DDP, leave --deepspeed out.")
    if ignored := [key for key in _OURS if config.pop(key, None)]:
        warn(f"{path}: {', '.join(ignored)} ignored; the flags of `pretrain` set those")
    if importlib.util.find_spec("deepspeed") is None:
        raise UserError("DeepSpeed is not installed. In bingli's folder, run: pip install '.[deepspeed]'")
    return config


def _without_auto(config: dict[str, Any]) -> dict[str, Any]:
    """Files written for transformers say "auto" where they want a default."""
    return {
        key: _without_auto(value) if isinstance(value, dict) else value
        for key, value in config.items()
        if value != "auto"
    }
