"""Find a model's files, in a local folder or on the Hugging Face Hub. No other module downloads anything."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runkit.errors import UserError, first_line
from runkit.files import AnyPath, fingerprint
from runkit.progress import warn

_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)
_TOKENIZER_PATTERNS = (
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "vocab.txt",
    "vocab.json",
    "merges.txt",
    "*.model",
)
_SAFETENSORS_PATTERN = "model*.safetensors*"
_PICKLED_WEIGHTS_PATTERN = "pytorch_model*.bin*"
_TENSORFLOW_PATTERNS = ("*.ckpt.index", "tf_model.h5")
# The weights of a checkpoint that `pretrain` saves for resuming.
_CHECKPOINT_WEIGHTS = "weights.safetensors"
_WEIGHT_NAMES_BYTES = 1 << 18
# The fields of a configuration that name the model's class.
_CLASS_FIELDS = ("model_type", "architectures")
_HUB_TIMEOUT_SECONDS = 20
_DEFAULT_MAX_LENGTH = 512

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


@dataclass(frozen=True)
class ModelFolder:
    """A Hugging Face model folder on this machine. Get one from `find_model`."""

    # The Hub name, or the last part of the folder's path. Safe for model cards and reports that leave this machine.
    name: str
    path: Path

    @property
    def is_from_hub(self) -> bool:
        """Whether the folder is in the Hub's cache, at models--OWNER--NAME/snapshots/REVISION."""
        return self.path.parent.parent.name == "models--" + self.name.replace("/", "--")

    @property
    def is_checkpoint(self) -> bool:
        """Whether this is a folder in `checkpoints/`. Only bingli can load it, because its weights have other names."""
        return (self.path / _CHECKPOINT_WEIGHTS).is_file() and (self.path / "state.json").is_file()

    @property
    def config_file(self) -> Path:
        """config.json, or else the bert_config.json of Google's original layout."""
        return next(iter(self._glob("config.json") or self._glob("bert_config.json")), self.path / "config.json")

    def config(self) -> Any:
        """Load the model's transformers configuration, without running any code from the folder."""
        from transformers import AutoConfig, BertConfig

        try:
            values = json.loads(self.config_file.read_bytes())
            if self._is_mislabelled_bert(values.get("model_type")):
                return BertConfig(**{name: value for name, value in values.items() if name not in _CLASS_FIELDS})
            return AutoConfig.from_pretrained(self.config_file, trust_remote_code=False)
        except Exception as error:
            raise UserError(f"transformers cannot read {self.config_file}: {first_line(error)}") from error

    def _is_mislabelled_bert(self, model_type: str | None) -> bool:
        """Return whether this is a BERT whose configuration does not say so.

        The Chinese-BERT-wwm archives name no type. Several Chinese "RoBERTa" models are BERTs that were trained as
        RoBERTa was.
        """
        if model_type is None:
            return (self.path / "vocab.txt").is_file()
        return model_type == "roberta" and any(map(_names_bert_weights, self.weights()))

    def weights(self) -> list[Path]:
        """Return the weight files: the safetensors files if there are any, and otherwise the pickled ones."""
        if self.is_checkpoint:
            return [self.path / _CHECKPOINT_WEIGHTS]
        return self._glob(_SAFETENSORS_PATTERN) or self._glob(_PICKLED_WEIGHTS_PATTERN)

    def tokenizer_files(self) -> list[Path]:
        return self._glob(*_TOKENIZER_PATTERNS)

    def has_vocabulary(self) -> bool:
        return bool(self._glob("tokenizer.json", "vocab.*", "*.model"))

    def fingerprint(self) -> str:
        """Return a hash of the configuration, the tokenizer and the weights."""
        return fingerprint([self.config_file, *self.tokenizer_files(), *self.weights()])

    def _glob(self, *patterns: str) -> list[Path]:
        return sorted(path for pattern in patterns for path in self.path.glob(pattern))


def find_model(model: AnyPath, with_weights: bool = True, more_files: Sequence[str] = ()) -> ModelFolder:
    """Return the local folder of a model, downloading it only if it is a Hub model that is not in the cache.

    Args:
        model: A model folder, a Hub name, or the output folder of `pretrain` or one of its snapshots or checkpoints.
        with_weights: Whether the weights are needed, or only the configuration and the tokenizer.
        more_files: Patterns of other files to download, if a Hub model has them. The first is a file's whole name.
    """
    path = Path(model).expanduser()
    if path.is_dir():
        is_pretrain_output = (path / "model" / "config.json").is_file()
        folder = ModelFolder(path.resolve().name, path / "model" if is_pretrain_output else path)
    elif path.exists():
        raise UserError(f"The model {path} is a file. Give the folder that holds config.json.")
    elif not _could_be_hub_name(str(model)):
        # A mistyped path must not be sent to the Hub.
        raise UserError(f"The model folder {path} does not exist. Check the path.")
    else:
        folder = _from_hub(str(model), with_weights)
        if more_files and folder.is_from_hub:
            _complete_download(folder, more_files)
    if missing := _describe_missing_files(folder, with_weights):
        if folder.is_checkpoint:
            raise UserError(
                f"The checkpoint {model} has no {missing}, because an earlier release wrote it. Use its run's model/ "
                "folder, or continue the run and use a later checkpoint."
            )
        if missing == "weights" and any(any(folder.path.glob(pattern)) for pattern in _TENSORFLOW_PATTERNS):
            raise UserError(f"The model {model} has its weights only for TensorFlow. Download its PyTorch version.")
        raise UserError(f"The model {model} has no {missing}. Give a Hugging Face model folder or a Hub name.")
    return folder


def longest_input(config: Any) -> int:
    """Return the most tokens that a model with this configuration accepts, including special tokens."""
    num_positions = getattr(config, "max_position_embeddings", _DEFAULT_MAX_LENGTH)
    # In the RoBERTa family, position ids start after the padding id.
    if "roberta" in config.model_type or config.model_type in ("camembert", "mpnet", "longformer"):
        return num_positions - (config.pad_token_id + 1)
    return num_positions


def resolve_length(requested: int | None, model: ModelFolder) -> int:
    """Check `--max-length` against the model's limit and return it. The default is 512, or the limit if lower."""
    limit = longest_input(model.config())
    if requested and requested > limit:
        raise UserError(f"{model.name} takes at most {limit} tokens, not {requested}. Lower --max-length.")
    return requested or min(_DEFAULT_MAX_LENGTH, limit)


def _names_bert_weights(weights_file: Path) -> bool:
    """Look for BERT's names at the start of the file, where every format has them. Nothing is unpickled."""
    with weights_file.open("rb") as stream:
        return b"bert.embeddings." in stream.read(_WEIGHT_NAMES_BYTES)


def _could_be_hub_name(name: str) -> bool:
    """Return whether `name` has the form NAME or OWNER/NAME, and OWNER is not a local folder."""
    if not _HUB_NAME.fullmatch(name):
        return False
    owner, has_owner, _ = name.partition("/")
    return not (has_owner and Path(owner).is_dir())


def _describe_missing_files(folder: ModelFolder, with_weights: bool) -> str | None:
    if not folder.config_file.is_file():
        return "config.json"
    if not folder.has_vocabulary():
        return "tokenizer files"
    if with_weights and not folder.weights():
        return "weights"
    return None


def _from_hub(name: str, with_weights: bool) -> ModelFolder:
    """Return a Hub model from the cache, or download it."""
    try:
        return _find_in_cache(name, with_weights) or _download(name, with_weights)
    except Exception as error:
        raise UserError(
            f"The model '{name}' is not a local folder, and could not be downloaded from the Hugging Face Hub "
            f"({type(error).__name__}). Check the name. Without internet, run `hf download {name} --local-dir DIR` "
            "on another machine, copy DIR here and pass it as the model. A folder from ModelScope works too. "
            "To use a mirror of the Hub, set HF_ENDPOINT."
        ) from error


def _complete_download(folder: ModelFolder, patterns: Sequence[str]) -> None:
    """Add files to a cached model, unless the cache has the first of them or knows that the model lacks it."""
    from huggingface_hub import hf_hub_download, snapshot_download, try_to_load_from_cache
    from huggingface_hub.errors import RemoteEntryNotFoundError

    revision = folder.path.name
    if try_to_load_from_cache(folder.name, patterns[0], revision=revision) is not None:
        return
    try:
        snapshot_download(folder.name, revision=revision, allow_patterns=list(patterns[1:]))
        # Last, so that an interrupted download is tried again. If there is no such file, the cache records that.
        hf_hub_download(folder.name, patterns[0], revision=revision)
    except RemoteEntryNotFoundError:
        return
    except Exception as error:
        warn(f"cannot ask the Hub whether {folder.name} has a {patterns[0]} ({type(error).__name__}); assuming not")


def _find_in_cache(name: str, with_weights: bool) -> ModelFolder | None:
    from huggingface_hub import try_to_load_from_cache

    config_path = try_to_load_from_cache(name, "config.json")
    if not isinstance(config_path, str):
        return None
    folder = ModelFolder(name, Path(config_path).parent)
    return None if _describe_missing_files(folder, with_weights) else folder


def _download(name: str, with_weights: bool) -> ModelFolder:
    """Download only the files that are needed, and pickled weights only if the model has no safetensors."""
    from huggingface_hub import HfApi, snapshot_download

    remote_files = HfApi().model_info(name, timeout=_HUB_TIMEOUT_SECONDS).siblings or []
    patterns = ["config.json", "lineage.json", *_TOKENIZER_PATTERNS]
    if with_weights:
        has_safetensors = any(Path(file.rfilename).match(_SAFETENSORS_PATTERN) for file in remote_files)
        patterns.append(_SAFETENSORS_PATTERN if has_safetensors else _PICKLED_WEIGHTS_PATTERN)
    return ModelFolder(name, Path(str(snapshot_download(name, allow_patterns=patterns))))
