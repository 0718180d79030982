"""A trained tagger of any kind: find spans in texts, and keep it in a folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import torch

from corpus.document import Span
from pretrain.distributed.engine import resolve_precision
from pretrain.modeling.memory import keep_freed_memory
from runkit.errors import UserError
from runkit.files import AnyPath, check_format, read_json, write_json
from runkit.parallel import in_chunks
from tagging.models.characters import BiLstmTokenClassifier, CnnTokenClassifier
from tagging.models.dictionary import Dictionary
from tagging.models.token_classifier import TokenClassifier
from tagging.models.words import WordTokenClassifier
from tagging.tags import TagSet

DESCRIPTION = "tagger.json"
_FORMAT_VERSION = 1
_CHUNK_CHARACTERS = 200_000


def model_class(kind: str) -> Any:
    if kind == "transformer":
        # transformers takes seconds to import, and the other kinds do without it.
        from tagging.models.transformer import TransformerTokenClassifier

        return TransformerTokenClassifier
    if kind == "onnx":
        from tagging.models.quantised import QuantisedTokenClassifier

        return QuantisedTokenClassifier
    return {
        each.kind: each for each in (CnnTokenClassifier, BiLstmTokenClassifier, WordTokenClassifier, Dictionary)
    }.get(kind)


class Tagger:
    """Finds PHI spans. `load`, `types`, `tag` and `tag_many` are public; the rest is internal."""

    def __init__(self, model: TokenClassifier | Dictionary) -> None:
        self.model = model

    @classmethod
    def load(cls, folder: AnyPath) -> Self:
        """Open a folder that `finetune` or `export` wrote, on a GPU if there is one."""
        folder = Path(folder)
        if not (folder / DESCRIPTION).is_file():
            raise UserError(f"{folder} is not a tagger folder. Name the --out of a finished `bingli finetune`.")
        options = read_json(folder / DESCRIPTION)
        check_format(folder / DESCRIPTION, options, _FORMAT_VERSION)
        del options["format_version"]
        if not (stored := model_class(options.pop("kind", ""))):
            raise UserError(f"{folder} holds a kind of tagger that this bingli does not know. Upgrade bingli.")
        try:
            model = stored.load(folder, TagSet(tuple(options.pop("types"))), options)
        except (KeyError, TypeError, FileNotFoundError) as error:
            raise UserError(f"{folder} lacks a file or a setting of its tagger. Copy the folder again.") from error
        if isinstance(model, TokenClassifier) and model.kind != "onnx" and torch.cuda.is_available():
            model.cuda().precision = resolve_precision("auto")
        keep_freed_memory()
        return cls(model)

    @property
    def types(self) -> tuple[str, ...]:
        return self.model.tags.types

    def tag(self, text: str) -> list[Span]:
        """The spans of one text, in order."""
        return self.tag_many([text])[0]

    def tag_many(self, texts: Sequence[str]) -> list[list[Span]]:
        """The spans of each text. Much faster than one `tag` call for each."""
        return [spans for chunk in in_chunks(texts, len, _CHUNK_CHARACTERS) for spans in self.model.find(chunk)]

    def save(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.model.save(folder)
        description = {"format_version": _FORMAT_VERSION, "kind": self.model.kind, "types": self.types}
        write_json(folder / DESCRIPTION, description | self.model.options)
