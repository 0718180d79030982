"""`Tagger`: load a trained model of any kind, find spans with it, and save it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import torch

from corpus.document import Span
from pretrain.distributed.precision import resolve_precision
from pretrain.lineage import Lineage
from pretrain.modeling.memory import keep_freed_memory
from runkit.errors import UserError
from runkit.files import AnyPath, check_format, read_json, write_json
from runkit.parallel import in_chunks
from tagging.models.characters import BiLstmTokenClassifier, CnnTokenClassifier
from tagging.models.dictionary import DictionaryMatcher
from tagging.models.token_classifier import TokenClassifier
from tagging.models.words import WordTokenClassifier
from tagging.preprocessing import Preprocessing
from tagging.tags import TagSet

# The file that holds a tagger's kind, its entity types and its model's options.
DESCRIPTION = "tagger.json"

_FORMAT_VERSION = 1
# The other keys of tagger.json are the model's options.
_COMMON_KEYS = ("format_version", "kind", "types", "languages")
_CHUNK_CHARACTERS = 200_000
_SMALL_MODEL_CLASSES = (CnnTokenClassifier, BiLstmTokenClassifier, WordTokenClassifier, DictionaryMatcher)


class Tagger:
    """Finds PHI spans in texts with a model that `finetune` trained.

    `load`, `types`, `tag` and `tag_many` are public. The rest is internal.

    Example:
        >>> tagger = bingli.Tagger.load("tagger")
        >>> tagger.tag("患者李梅，47岁")
        [Span(start=2, end=4, type='PERSON'), Span(start=5, end=8, type='AGE')]
    """

    def __init__(
        self,
        model: TokenClassifier | DictionaryMatcher,
        lineage: Lineage | None = None,
        preprocessing: Preprocessing | None = None,
        languages: Sequence[str] = (),
    ) -> None:
        self.model = model
        self.lineage = lineage
        self.preprocessing = preprocessing or Preprocessing()
        # The languages of its training notes. Empty if they are unknown.
        self.languages = languages

    @classmethod
    def load(cls, folder: AnyPath) -> Self:
        """Load a tagger, onto a GPU if there is one.

        Args:
            folder: The output folder of `finetune`, `search` or `export`.

        Returns:
            The tagger, ready to use.

        Raises:
            UserError: The folder holds no tagger, is incomplete or damaged, or needs a newer bingli.
        """
        model = _load_model(Path(folder))
        if isinstance(model, TokenClassifier) and model.kind != "onnx":
            if torch.cuda.is_available():
                model.cuda()
            model.precision = resolve_precision("auto", is_transformer=model.kind == "transformer")
        keep_freed_memory()
        languages = read_json(Path(folder) / DESCRIPTION).get("languages", ())
        return cls(model, Lineage.read(Path(folder)), Preprocessing.load(Path(folder)), languages)

    @property
    def types(self) -> tuple[str, ...]:
        """The entity types that this tagger can find, such as `("DATE", "PERSON")`."""
        return self.model.tags.types

    def tag(self, text: str) -> list[Span]:
        """Find the spans in one text.

        Args:
            text: A text of any length.

        Returns:
            The spans in order of position. `text[span.start : span.end]` is the text of a span.
        """
        return self.tag_many([text])[0]

    def tag_many(self, texts: Sequence[str]) -> list[list[Span]]:
        """Find the spans in several texts. This is much faster than calling `tag` for each one.

        Args:
            texts: Texts of any length.

        Returns:
            One list of spans for each text, in the order of `texts`.
        """
        spans_by_text = []
        for chunk in in_chunks(texts, len, _CHUNK_CHARACTERS):
            views = [self.preprocessing.view(text) for text in chunk]
            found_in_views = self.model.find([view.text for view in views])
            for text, view, spans in zip(chunk, views, found_in_views, strict=True):
                spans = view.to_original_offsets(spans)
                spans_by_text.append(_strip_spans(text, spans) if self.preprocessing.marks_whitespace else spans)
        return spans_by_text

    def save(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.model.save(folder)
        self.preprocessing.save(folder)
        if self.lineage:
            self.lineage.save(folder)
        description = {
            "format_version": _FORMAT_VERSION,
            "kind": self.model.kind,
            "types": self.types,
            "languages": self.languages,
        }
        write_json(folder / DESCRIPTION, description | self.model.options)


def _strip_spans(text: str, spans: Sequence[Span]) -> list[Span]:
    """Remove the white space from both ends of each span. A model can tag it, because it reads a mark in its place."""
    stripped = []
    for span in spans:
        mention = text[span.start : span.end]
        if mention.strip():
            stripped.append(Span(span.end - len(mention.lstrip()), span.start + len(mention.rstrip()), span.type))
    return stripped


def get_model_class(kind: str) -> Any:
    """Return the model class for a `kind` in tagger.json, or None if the kind is unknown."""
    # These two are imported on demand, because transformers takes seconds to import and the others do not need it.
    if kind == "transformer":
        from tagging.models.transformer import TransformerTokenClassifier

        return TransformerTokenClassifier
    if kind == "onnx":
        from tagging.models.quantised import QuantisedTokenClassifier

        return QuantisedTokenClassifier
    classes_by_kind = {model_class.kind: model_class for model_class in _SMALL_MODEL_CLASSES}
    return classes_by_kind.get(kind)


def _load_model(folder: Path) -> TokenClassifier | DictionaryMatcher:
    description_file = folder / DESCRIPTION
    if not description_file.is_file():
        raise UserError(f"{folder} is not a tagger folder. Use the --out folder of a finished `bingli finetune`.")
    description = read_json(description_file)
    check_format(description_file, description, _FORMAT_VERSION)

    model_class = get_model_class(description.get("kind", ""))
    if model_class is None:
        raise UserError(f"{folder} holds a kind of tagger that this version of bingli does not know. Upgrade bingli.")
    options = {key: value for key, value in description.items() if key not in _COMMON_KEYS}
    try:
        tag_set = TagSet(tuple(description["types"]))
        return model_class.load(folder, tag_set, options)
    except (KeyError, TypeError, FileNotFoundError) as error:
        raise UserError(f"The tagger in {folder} is missing a file or a setting. Copy the folder again.") from error
