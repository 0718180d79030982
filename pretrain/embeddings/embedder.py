"""`Embedder`: load any supported model, and turn texts of any length into vectors."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file
from torch import Tensor, nn

from pretrain.data.schedule import NUM_SPECIAL_TOKENS
from pretrain.distributed.precision import autocast, resolve_precision
from pretrain.distributed.state import DistributedState
from pretrain.embeddings.folder import ONNX_FILE, EmbedderFolder, is_embedder
from pretrain.embeddings.pooling import PooledEncoder, pool
from pretrain.modeling.batch import Segments
from pretrain.modeling.loading import load_config
from pretrain.modeling.memory import keep_freed_memory
from pretrain.modeling.onnx_export import create_session
from pretrain.settings import EncoderSettings
from runkit.errors import UserError
from runkit.files import AnyPath, read_json
from runkit.parallel import in_chunks
from tokenization.aligner import Aligner

Window = NDArray[np.int64]

_CPU_BATCH_TOKENS = 1024
_GPU_BATCH_TOKENS = 32_768
_CHUNK_CHARACTERS = 200_000
_ACTIVATIONS = {"Tanh": nn.Tanh, "Identity": nn.Identity, "ReLU": nn.ReLU, "GELU": nn.GELU}


class Embedder:
    """Turns notes into vectors, so that similar notes have a high cosine.

    `load`, `dimensions`, `embed` and `embed_many` are public. The rest is internal.

    Example:
        >>> embedder = bingli.Embedder.load("embedder")
        >>> notes = embedder.embed_many(["头晕三天，血压偏高", "咳嗽伴发热"])
        >>> notes @ embedder.embed("高血压", is_query=True)
    """

    def __init__(self, folder: EmbedderFolder, layers: int | None = None, allow_pickle: bool = False) -> None:
        self.folder = folder
        path = folder.encoder.path
        tokenizer = folder.load_tokenizer()
        self._aligner = Aligner(tokenizer)
        self._max_length = folder.max_length(tokenizer)
        config = load_config(folder.encoder, EncoderSettings(layers=layers, allow_pickle=allow_pickle))
        self._encode: _TorchEncoder | _OnnxEncoder
        if is_embedder(path) and (path / ONNX_FILE).is_file():
            self._encode = _OnnxEncoder(path / ONNX_FILE, folder.pooling)
        else:
            self._encode = _TorchEncoder(PooledEncoder.load(folder, config, tokenizer))
        self._dense_layers = nn.Sequential(*map(_load_dense_layer, folder.dense_folders))
        self._width = config.hidden_size
        keep_freed_memory()

    @classmethod
    def load(cls, model: AnyPath) -> Self:
        """Load a model, onto a GPU if there is one.

        Args:
            model: The output folder of `train_embedder` or `export`, or any sentence-transformers model, as a folder
                or a name on the Hugging Face Hub. A plain encoder such as BERT is mean-pooled.

        Returns:
            The embedder, ready to use.

        Raises:
            UserError: The model cannot be found or read, or has a module that bingli does not support.
        """
        return cls(EmbedderFolder.find(model))

    @property
    def dimensions(self) -> int:
        """The size of each vector."""
        return self._dense_layers(torch.zeros(self._width)).shape[0]

    def embed(self, text: str, *, is_query: bool = False) -> NDArray[np.float32]:
        """Embed one text.

        Args:
            text: A text of any length.
            is_query: Whether it is a search query. Some models put another prompt before a query than before a note.

        Returns:
            An array of shape `(dimensions,)`.
        """
        return self.embed_many([text], is_query=is_query)[0]

    def embed_many(self, texts: Sequence[str], *, is_query: bool = False) -> NDArray[np.float32]:
        """Embed several texts. This is much faster than calling `embed` for each one.

        A text that is too long for the model is read in windows, whose vectors are averaged.

        Args:
            texts: Texts of any length.
            is_query: As in `embed`.

        Returns:
            An array of shape `(len(texts), dimensions)`, in the order of `texts`.
        """
        if isinstance(texts, str):
            raise TypeError("embed_many takes a list of texts. For one text, use embed.")
        prompt = self.folder.prompts.get("query" if is_query else "document", "")
        chunks = in_chunks(texts, lambda text: len(text) + NUM_SPECIAL_TOKENS, _CHUNK_CHARACTERS)
        vectors = [self._embed_chunk(chunk, prompt) for chunk in chunks]
        return np.concatenate(vectors) if vectors else np.zeros((0, self.dimensions), np.float32)

    @torch.inference_mode()
    def _embed_chunk(self, texts: list[str], prompt: str) -> NDArray[np.float32]:
        windows_by_text = list(self._split_into_windows(texts, prompt))
        window_vectors = self._encode([window for windows in windows_by_text for window in windows])
        segments = Segments.from_lengths([len(windows) for windows in windows_by_text])
        vectors = self._dense_layers(pool(window_vectors, segments, self.folder.pooling))
        if self.folder.normalizes:
            vectors = nn.functional.normalize(vectors)
        return vectors.numpy()

    def _split_into_windows(self, texts: list[str], prompt: str) -> Iterator[list[Window]]:
        """Yield each text's inputs. They have equal lengths, so that every token counts the same in their mean."""
        texts = [prompt + text for text in texts]
        if self.folder.encoder_settings.get("do_lower_case"):
            texts = [text.lower() for text in texts]
        prompt_length = len(prompt.rstrip())
        room = self._max_length - NUM_SPECIAL_TOKENS
        for tokens in self._aligner.align(texts):
            num_prompt_tokens = np.count_nonzero(tokens.starts < prompt_length)
            prompt_ids, ids = np.split(tokens.ids, [num_prompt_tokens])
            num_windows = max(math.ceil(len(ids) / max(room - len(prompt_ids), 1)), 1)
            yield [self._aligner.frame(np.append(prompt_ids, part)) for part in np.array_split(ids, num_windows)]


class _TorchEncoder:
    """Runs the encoder on the GPU if there is one, and returns each window's pooled vector as a CPU tensor."""

    def __init__(self, encoder: PooledEncoder) -> None:
        self._device = DistributedState().device
        self._encoder = encoder.to(self._device).eval()
        self._precision = resolve_precision("auto")

    def __call__(self, windows: list[Window]) -> Tensor:
        batch_tokens = _GPU_BATCH_TOKENS if self._device.type == "cuda" else _CPU_BATCH_TOKENS
        # Similar lengths together waste the least where a model or a kernel pads.
        order = np.argsort([len(window) for window in windows], kind="stable")
        vectors = []
        with autocast(self._device, self._precision):
            for batch in in_chunks((windows[index] for index in order), len, batch_tokens):
                vectors.append(self._encoder(self._encoder.pack(batch).to(self._device)))
        return torch.cat(vectors).cpu()[np.argsort(order)]


class _OnnxEncoder:
    """As `_TorchEncoder`, with the int8 graph that `export --onnx` wrote."""

    def __init__(self, path: Path, pooling: str) -> None:
        try:
            self._session = create_session(path.read_bytes())
        except UserError:
            raise  # onnxruntime is not installed.
        except Exception as error:
            raise UserError(f"{path} is damaged. Copy the folder again.") from error
        self._pooling = pooling

    def __call__(self, windows: list[Window]) -> Tensor:
        with ThreadPoolExecutor(torch.get_num_threads()) as threads:
            return torch.cat(list(threads.map(self._encode_window, windows)))

    def _encode_window(self, window: Window) -> Tensor:
        states = torch.from_numpy(self._session.run(None, {"input_ids": window[None]})[0][0])  # (tokens, width)
        if self._pooling == "cls":
            states = states[:1]
        return pool(states, Segments.from_lengths([len(states)]), self._pooling)


def _load_dense_layer(folder: Path) -> nn.Module:
    settings: dict[str, Any] = read_json(folder / "config.json")
    activation = _ACTIVATIONS.get(settings["activation_function"].rpartition(".")[2])
    if activation is None or not (folder / "model.safetensors").is_file():
        raise UserError(f"{folder} has pickled weights or an unknown activation function. Choose another model.")
    linear = nn.Linear(settings["in_features"], settings["out_features"], bias=settings["bias"])
    weights = load_file(folder / "model.safetensors")
    linear.load_state_dict({name.removeprefix("linear."): weight for name, weight in weights.items()})
    return nn.Sequential(linear, activation()).requires_grad_(False)
