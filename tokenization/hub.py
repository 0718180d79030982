"""Find a model's folder on this machine. This is the only module that uses the network."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runkit.errors import UserError, first_line
from runkit.files import AnyPath, fingerprint

_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)
_TOKENIZER_FILES = (
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "vocab.txt",
    "vocab.json",
    "merges.txt",
    "*.model",
)
_SAFE_WEIGHTS, _PICKLED_WEIGHTS = "model*.safetensors*", "pytorch_model*.bin*"
_HUB_TIMEOUT = 20

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


@dataclass(frozen=True)
class ModelFolder:
    # The hub name or the folder's last name, for cards and reports that may leave this machine.
    name: str
    path: Path

    @property
    def is_from_hub(self) -> bool:
        return self.path.parent.parent.name == "models--" + self.name.replace("/", "--")

    def config(self) -> Any:
        from transformers import AutoConfig

        try:
            return AutoConfig.from_pretrained(self.path, trust_remote_code=False)
        except Exception as error:
            raise UserError(f"transformers cannot read {self.path / 'config.json'}: {first_line(error)}") from error

    def weights(self) -> list[Path]:
        return self._matching(_SAFE_WEIGHTS) or self._matching(_PICKLED_WEIGHTS)

    def tokenizer_files(self) -> list[Path]:
        return self._matching(*_TOKENIZER_FILES)

    def has_vocabulary(self) -> bool:
        return bool(self._matching("tokenizer.json", "vocab.*", "*.model"))

    def fingerprint(self) -> str:
        return fingerprint([self.path / "config.json", *self.tokenizer_files(), *self.weights()])

    def _matching(self, *patterns: str) -> list[Path]:
        return sorted(path for pattern in patterns for path in self.path.glob(pattern))


def find_model(model: AnyPath, with_weights: bool = True) -> ModelFolder:
    """A folder, the output folder of `pretrain`, or a hub name. The hub is asked only for what is not cached."""
    given = Path(model).expanduser()
    if given.is_dir():
        path = given / "model" if (given / "model" / "config.json").is_file() else given
        found = ModelFolder(given.resolve().name, path)
    elif given.exists():
        raise UserError(f"The model {given} is a file. Name the folder that holds config.json.")
    elif not _HUB_NAME.fullmatch(str(model)) or (len(given.parts) > 1 and given.parent.is_dir()):
        # A mistyped path is not sent to the hub.
        raise UserError(f"The model folder {given} does not exist. Check the path.")
    else:
        found = _from_hub(str(model), with_weights)
    if lack := _lack(found, with_weights):
        raise UserError(f"The model {model} has no {lack}. Name a Hugging Face model folder or hub name.")
    return found


def longest_input(config: Any) -> int:
    positions = getattr(config, "max_position_embeddings", 512)
    # RoBERTa's family numbers its positions from after the padding id.
    counts_from_padding = "roberta" in config.model_type or config.model_type in ("camembert", "mpnet", "longformer")
    return positions - (config.pad_token_id + 1 if counts_from_padding else 0)


def resolve_length(requested: int | None, model: ModelFolder) -> int:
    limit = longest_input(model.config())
    if requested and requested > limit:
        raise UserError(f"{model.name} takes at most {limit} tokens, not {requested}. Lower --max-length.")
    return requested or min(512, limit)


def _lack(folder: ModelFolder, with_weights: bool) -> str | None:
    if not (folder.path / "config.json").is_file():
        return "config.json"
    if not folder.has_vocabulary():
        return "tokenizer files"
    return "weights" if with_weights and not folder.weights() else None


def _from_hub(name: str, with_weights: bool) -> ModelFolder:
    from huggingface_hub import HfApi, snapshot_download, try_to_load_from_cache

    try:
        config = try_to_load_from_cache(name, "config.json")
        if isinstance(config, str) and not _lack(cached := ModelFolder(name, Path(config).parent), with_weights):
            return cached
        patterns = ["config.json", *_TOKENIZER_FILES]
        files = HfApi().model_info(name, timeout=_HUB_TIMEOUT).siblings or []
        if with_weights:
            is_safe = any(Path(file.rfilename).match(_SAFE_WEIGHTS) for file in files)
            patterns.append(_SAFE_WEIGHTS if is_safe else _PICKLED_WEIGHTS)
        return ModelFolder(name, Path(str(snapshot_download(name, allow_patterns=patterns))))
    except Exception as error:
        raise UserError(
            f"The model '{name}' is not a folder here, and the Hugging Face hub did not supply it "
            f"({type(error).__name__}). Check the name. Without internet, run `hf download {name} --local-dir DIR` "
            "on another machine, copy DIR here and name it as the model."
        ) from error
