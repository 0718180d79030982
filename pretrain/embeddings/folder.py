"""Read and write a sentence-transformers folder: an encoder, and the modules that turn its states into one vector.

Only the folder's JSON and safetensors files are read. Its modules are never imported.
"""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import xxhash

from runkit.errors import UserError
from runkit.files import AnyPath, fingerprint, read_json, write_json
from tokenization.hub import ModelFolder, find_model, longest_input
from tokenization.vocabulary import load_patched_tokenizer, load_tokenizer

MODULES_FILE = "modules.json"
# An encoder with int8 weights, which `export --onnx` adds.
ONNX_FILE = "encoder.onnx"
_ENCODER_SETTINGS = "sentence_bert_config.json"
_MODEL_SETTINGS = "config_sentence_transformers.json"
_WEIGHTS = "model.safetensors"
# The files that a Hub model needs besides its encoder's.
_HUB_PATTERNS = (MODULES_FILE, _ENCODER_SETTINGS, _MODEL_SETTINGS, "*_*/config.json", f"*_Dense/{_WEIGHTS}")

# The supported kinds of pooling, by the flag with which older versions name them.
_POOLING_FLAGS = {"pooling_mode_cls_token": "cls", "pooling_mode_mean_tokens": "mean", "pooling_mode_max_tokens": "max"}
_DOCUMENT_PROMPTS = ("document", "passage", "corpus")


@dataclass(frozen=True)
class EmbedderFolder:
    """What a model folder says about making embeddings. A plain encoder gets mean pooling and normalisation."""

    encoder: ModelFolder
    pooling: str = "mean"
    # The folders of the linear layers that follow the pooling.
    dense_folders: tuple[Path, ...] = ()
    normalizes: bool = True
    # The encoder's own settings: `max_seq_length` and `do_lower_case`.
    encoder_settings: dict[str, Any] = field(default_factory=dict)
    # Text to put before a "query" or a "document".
    prompts: dict[str, str] = field(default_factory=dict)

    @classmethod
    def find(cls, model: AnyPath) -> Self:
        """Open a model folder, a Hub model, or the output folder of `train-embedder`, `pretrain` or `run`."""
        in_a_run = Path(model) / "embedder"
        encoder = find_model(in_a_run if (in_a_run / "model").is_dir() else model, more_files=_HUB_PATTERNS)
        if not is_embedder(encoder.path):
            return cls(encoder)

        kinds, folders = _read_modules(encoder)
        pooling_settings = read_json(folders[1] / "config.json")
        prompts = _read_prompts(encoder.path)
        if any(prompts.values()) and not pooling_settings.get("include_prompt", True):
            raise UserError(f"{encoder.name} leaves its prompt out of the pooling, which bingli does not support.")
        return cls(
            encoder,
            pooling=_pooling_mode(pooling_settings, encoder.name),
            dense_folders=tuple(folder for kind, folder in zip(kinds, folders, strict=True) if kind == "Dense"),
            normalizes=kinds[-1] == "Normalize",
            encoder_settings=_read_optional(encoder.path / _ENCODER_SETTINGS),
            prompts=prompts,
        )

    def load_tokenizer(self) -> Any:
        """Load an embedder's tokenizer as it is. A plain encoder's is patched as for training, so CT is not [UNK]."""
        path = self.encoder.path
        return load_tokenizer(path) if is_embedder(path) else load_patched_tokenizer(path)

    def max_length(self, tokenizer: Any) -> int:
        """Return the longest input in tokens. sentence-transformers truncates to this, and bingli uses windows."""
        stated = self.encoder_settings.get("max_seq_length") or tokenizer.model_max_length
        return min(stated, longest_input(self.encoder.config()))

    def fingerprint(self) -> str:
        """Return a hash of what decides the vectors. It stays the same when the model is copied or exported."""
        weights = fingerprint([*self.encoder.weights(), *(folder / _WEIGHTS for folder in self.dense_folders)])
        return xxhash.xxh3_128_hexdigest(repr((weights, self.pooling, sorted(self.prompts.items()))).encode())

    def module_files(self) -> list[Path]:
        """Return the files that make the encoder's folder a sentence-transformers folder."""
        paths = [path for pattern in _HUB_PATTERNS for path in self.encoder.path.glob(pattern)]
        return sorted(paths)


def is_embedder(folder: Path) -> bool:
    return (folder / MODULES_FILE).is_file()


def write_modules(folder: Path, source: EmbedderFolder, width: int, max_length: int) -> None:
    """Add the pooling of `source`, and normalisation, to a saved encoder.

    The names are those of sentence-transformers 2, which later versions still read.
    """
    paths = {"Transformer": "", "Pooling": "1_Pooling", "Normalize": "2_Normalize"}
    modules = [
        {"idx": index, "name": str(index), "path": path, "type": f"sentence_transformers.models.{kind}"}
        for index, (kind, path) in enumerate(paths.items())
    ]
    write_json(folder / MODULES_FILE, modules)
    flags = {flag: mode == source.pooling for flag, mode in _POOLING_FLAGS.items()}
    write_json(folder / paths["Pooling"] / "config.json", {"word_embedding_dimension": width} | flags)
    do_lower_case = source.encoder_settings.get("do_lower_case", False)
    write_json(folder / _ENCODER_SETTINGS, {"max_seq_length": max_length, "do_lower_case": do_lower_case})
    write_json(folder / _MODEL_SETTINGS, {"similarity_fn_name": "cosine"})


def _read_modules(encoder: ModelFolder) -> tuple[list[str], list[Path]]:
    """Return the class name and the folder of each module, and refuse any that bingli cannot compute."""
    path = encoder.path / MODULES_FILE
    try:
        modules = json.loads(path.read_bytes())
        kinds = [module["type"].rpartition(".")[2] for module in modules]
        folders = [encoder.path / Path(module["path"]).name for module in modules]
    except (ValueError, KeyError, TypeError, AttributeError):
        raise UserError(f"{path} is damaged. Copy the model's folder again.") from None
    after_pooling = kinds[2:-1] if kinds[-1:] == ["Normalize"] else kinds[2:]
    if kinds[:2] != ["Transformer", "Pooling"] or set(after_pooling) - {"Dense"}:
        raise UserError(
            f"{encoder.name} has the modules {', '.join(kinds)}. bingli runs a Transformer and a Pooling, followed by "
            "any Dense and Normalize. Choose another model."
        )
    return kinds, folders


def _pooling_mode(settings: dict[str, Any], name: str) -> str:
    modes = [
        _POOLING_FLAGS.get(key, key) for key, value in settings.items() if key.startswith("pooling_mode_") and value
    ]
    mode = settings.get("pooling_mode") or " and ".join(modes)
    if mode not in _POOLING_FLAGS.values():
        raise UserError(f"{name} uses the pooling {mode}. bingli supports mean, cls and max. Choose another model.")
    return mode


def _read_prompts(folder: Path) -> dict[str, str]:
    settings = _read_optional(folder / _MODEL_SETTINGS)
    prompts = {name: text for name, text in (settings.get("prompts") or {}).items() if text}
    default = prompts.get(settings.get("default_prompt_name") or "", "")
    document = next((prompts[name] for name in _DOCUMENT_PROMPTS if name in prompts), default)
    return {role: text for role, text in (("query", prompts.get("query", default)), ("document", document)) if text}


def _read_optional(path: Path) -> dict[str, Any]:
    return read_json(path) if path.is_file() else {}
