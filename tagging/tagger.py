"""A trained tagger: find spans in texts, and keep it in a folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from transformers import AutoModelForTokenClassification

from corpus.document import Span
from pretrain.encoder.memory import keep_freed_memory
from pretrain.engines.base import autocast, resolve_precision
from pretrain.models import checked_config, load_model, save_model
from pretrain.settings import EncoderSettings
from runkit.errors import UserError
from runkit.files import AnyPath, check_format, read_json, write_json
from runkit.parallel import in_chunks
from tagging.network import TaggerNetwork
from tagging.tags import TagSet
from tagging.windows import Window, WindowBatch, cut_windows
from tokenization.aligner import Aligner
from tokenization.hub import find_model
from tokenization.vocabulary import load_tokenizer

DESCRIPTION, INNER_HEAD = "tagger.json", "inner.safetensors"
_FORMAT_VERSION = 1
_BATCH_TOKENS = {"cpu": 2048, "cuda": 32_768}


class Tagger:
    """Finds PHI spans. `load`, `types`, `tag` and `tag_many` are public; the rest is internal."""

    def __init__(self, network: TaggerNetwork, tokenizer: Any, tags: TagSet, max_length: int, precision: str) -> None:
        self._network, self._tokenizer, self._tags = network, tokenizer, tags
        self._max_length, self._precision = max_length, precision
        self._aligner = Aligner(tokenizer)

    @classmethod
    def load(cls, folder: AnyPath) -> Self:
        """Open a folder that `finetune` wrote, on a GPU if there is one."""
        folder = Path(folder)
        if not (folder / DESCRIPTION).is_file():
            raise UserError(f"{folder} is not a tagger folder. Name the --out of a finished `bingli finetune`.")
        description = read_json(folder / DESCRIPTION)
        check_format(folder / DESCRIPTION, description, _FORMAT_VERSION)
        stored = find_model(folder)
        model, fresh = load_model(AutoModelForTokenClassification, stored, checked_config(stored, EncoderSettings()))
        if fresh:
            raise UserError(f"{folder} lacks the weights {fresh[0]}. Copy the folder again.")
        network = TaggerNetwork(model)
        try:
            network.inner.load_state_dict(load_file(folder / INNER_HEAD))
        except (OSError, SafetensorError, RuntimeError) as error:
            raise UserError(f"{folder / INNER_HEAD} is missing or damaged. Copy the folder again.") from error
        if torch.cuda.is_available():
            network.cuda()
        keep_freed_memory()
        tags = TagSet(tuple(description["types"]))
        return cls(network, load_tokenizer(folder), tags, description["max_length"], resolve_precision("auto"))

    @property
    def types(self) -> tuple[str, ...]:
        return self._tags.types

    def tag(self, text: str) -> list[Span]:
        """The spans of one text, in order."""
        return self.tag_many([text])[0]

    def tag_many(self, texts: Sequence[str]) -> list[list[Span]]:
        """The spans of each text. Much faster than one `tag` call for each."""
        by_text = self.windows(texts)
        scores = iter(self._scores([window for windows in by_text for window in windows]))
        found: list[list[Span]] = []
        for windows in by_text:
            if not windows:
                found.append([])
                continue
            tags = self._tags.best_legal(np.concatenate([next(scores) for _ in windows]))
            found.append(self._tags.decode(tags, np.concatenate([window.positions for window in windows])))
        return found

    def windows(self, texts: Sequence[str]) -> list[list[Window]]:
        aligned = zip(texts, self._aligner.align(texts), strict=True)
        return [cut_windows(text, tokens, self._aligner, self._max_length) for text, tokens in aligned]

    @torch.no_grad()
    def _scores(self, windows: list[Window]) -> list[np.ndarray]:
        self._network.eval()
        device = next(self._network.parameters()).device
        scores = {}
        # Like lengths go together, for the architectures that pad.
        order = sorted(range(len(windows)), key=lambda index: len(windows[index].ids))
        for chunk in in_chunks(order, lambda index: len(windows[index].ids), _BATCH_TOKENS[device.type]):
            with autocast(device, self._precision):
                logits = self._network.logits(WindowBatch.of([windows[index] for index in chunk]).to(device))
            parts = logits.cpu().split([len(windows[index].positions) for index in chunk])
            scores.update({index: part.numpy() for index, part in zip(chunk, parts, strict=True)})
        return [scores[index] for index in range(len(windows))]

    def save(self, folder: Path) -> None:
        save_model(self._network.model, self._tokenizer, folder)
        save_file(self._network.inner.state_dict(), folder / INNER_HEAD)
        description = {"kind": "transformer", "types": self.types, "max_length": self._max_length}
        write_json(folder / DESCRIPTION, {"format_version": _FORMAT_VERSION} | description)
