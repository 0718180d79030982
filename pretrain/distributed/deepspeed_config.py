"""Load and check the DeepSpeed configuration that `--deepspeed` names: a built-in preset or the user's JSON file."""

import importlib.util
from pathlib import Path
from typing import Any

from runkit.errors import UserError
from runkit.files import read_json, require_file
from runkit.progress import warn_once

_PRESET_FOLDER = Path(__file__).parent / "zero_presets"
# The flags of `pretrain` set these, so that a run is the same with and without DeepSpeed.
_KEYS_SET_BY_PRETRAIN = (
    "train_batch_size",
    "train_micro_batch_size_per_gpu",
    "gradient_accumulation_steps",
    "gradient_clipping",
    "optimizer",
    "scheduler",
    "fp16",
    "bf16",
)


def load_deepspeed_config(name_or_path: str) -> dict[str, Any]:
    """Return the configuration without its "auto" values and without the keys that `pretrain` sets.

    Raises a `UserError` if the configuration has no ZeRO stage, or if DeepSpeed is not installed.
    """
    path = _find_config_file(name_or_path)
    config = _remove_auto_values(read_json(path))
    zero_config = config.get("zero_optimization")
    if not isinstance(zero_config, dict) or zero_config.get("stage") not in (1, 2, 3):
        raise UserError(f"{path} needs zero_optimization.stage set to 1, 2 or 3. For plain DDP, leave --deepspeed out.")

    ignored_keys = [key for key in _KEYS_SET_BY_PRETRAIN if config.get(key)]
    if ignored_keys:
        warn_once(f"{path}: {', '.join(ignored_keys)} ignored; use the flags of `pretrain` to set these")
    if importlib.util.find_spec("deepspeed") is None:
        raise UserError("DeepSpeed is not installed. In bingli's folder, run: pip install '.[deepspeed]'")
    return {key: value for key, value in config.items() if key not in _KEYS_SET_BY_PRETRAIN}


def _find_config_file(name_or_path: str) -> Path:
    presets = {path.stem: path for path in sorted(_PRESET_FOLDER.glob("*.json"))}
    if name_or_path in presets:
        return presets[name_or_path]
    if not Path(name_or_path).exists():
        raise UserError(
            f"--deepspeed {name_or_path} is neither a file nor a preset. "
            f"Give a DeepSpeed JSON file, or one of {', '.join(presets)}."
        )
    return require_file(Path(name_or_path))


def _remove_auto_values(config: dict[str, Any]) -> dict[str, Any]:
    """Drop "auto" at every depth. Files written for the transformers Trainer use it to ask for a default."""
    return {
        key: _remove_auto_values(value) if isinstance(value, dict) else value
        for key, value in config.items()
        if value != "auto"
    }
