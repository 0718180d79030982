"""Write labelled notes as a Hugging Face data set with `tokens` and `ner_tags`, for token classification.

The folder is a saved `DatasetDict`, and `load_dataset` opens it as well as `load_from_disk`.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from corpus.annotations.conll import TokenRange, encode_tags, split_words
from corpus.document import METADATA, Document
from corpus.hf_basics import write_dataset_config
from corpus.readers.encoding import is_undecoded
from corpus.sentences import split_sentences
from corpus.settings import ConvertSettings
from runkit.errors import UserError
from runkit.extras import import_extra
from runkit.progress import say, warn

_POSITIONS = {"bio": "BI", "iob1": "BI", "bioes": "BIES", "bmes": "BMES"}
_SPLIT_BY_WORD = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "val", "valid", "validation"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
# What BERT's 512 positions leave for a note.
_USUAL_MAX_TOKENS = 510


def write_dataset(documents: Sequence[Document], folder: Path, settings: ConvertSettings) -> None:
    """Write the notes into the empty `folder`. Their spans must not overlap."""
    datasets = import_extra("datasets", "datasets", "--to datasets")
    types = sorted({span.type for document in documents for span in document.spans})
    tag_names = ["O", *(f"{position}-{name}" for name in types for position in _POSITIONS[settings.scheme])]
    metadata_keys = [key for key in METADATA if any(key in document.metadata for document in documents)]
    features = datasets.Features(
        {key: datasets.Value("string") for key in ("id", *metadata_keys, "text")}
        | {
            "tokens": datasets.List(datasets.Value("string")),
            "ner_tags": datasets.List(datasets.ClassLabel(names=tag_names)),
        }
    )

    splits = {}
    num_long = 0
    for split, notes in _group_by_split(documents).items():
        rows = [row for note in notes for row in _rows(note, settings)]
        num_long += sum(len(row["tokens"]) > _USUAL_MAX_TOKENS for row in rows)
        columns = {key: [row.get(key) for row in rows] for key in features}
        splits[split] = datasets.Dataset.from_dict(columns, features)
        say(f"convert: the split '{split}' has {len(rows):,} rows")
    if num_long:
        warn(
            f"{num_long:,} row(s) have more than {_USUAL_MAX_TOKENS} tokens, and most training scripts drop the rest. "
            "Pass --max-tokens to cut them into shorter rows."
        )
    datasets.DatasetDict(splits).save_to_disk(folder)
    write_dataset_config(folder, {split: f"{split}/*.arrow" for split in splits})


def _group_by_split(documents: Sequence[Document]) -> dict[str, list[Document]]:
    """Divide the notes by words such as dev in their paths. If that gives only one split, it is called train."""
    paths = [Path(document.source).absolute() for document in documents]
    common_folder = os.path.commonpath([path.parent for path in paths])
    groups = defaultdict(list)
    for document, path in zip(documents, paths, strict=True):
        words = re.findall("[a-z]+", str(path.relative_to(common_folder)).lower())
        groups[next((_SPLIT_BY_WORD[word] for word in words if word in _SPLIT_BY_WORD), "train")].append(document)
    if len(groups) == 1:
        return {"train": list(documents)}
    return {split: groups[split] for split in _SPLIT_BY_WORD.values() if split in groups}


def _rows(document: Document, settings: ConvertSettings) -> Iterator[dict[str, Any]]:
    """Yield a note's row, or its several rows if it is longer than --max-tokens."""
    text = document.text
    if is_undecoded(text + document.id):
        raise UserError(f"{document.source} has bytes that are not text, which a data set cannot hold. Correct them.")
    # Whitespace gives a model no token. The `text` column keeps it.
    tokens = [(start, end) for start, end in split_words(document) if not text[start:end].isspace()]
    spans = [span for span in document.spans if not text[span.start : span.end].isspace()]
    tags = encode_tags(spans, tokens, settings.scheme)

    cuts = [0, *_find_cuts(document, tokens, settings.max_tokens or len(tokens)), len(tokens)]
    text_cuts = [0, *(tokens[cut][0] for cut in cuts[1:-1]), len(text)]
    for number in range(len(cuts) - 1):
        first, last = cuts[number : number + 2]
        yield document.metadata | {
            "id": document.id if len(cuts) == 2 else f"{document.id}#{number + 1}",
            "text": text[text_cuts[number] : text_cuts[number + 1]],
            "tokens": [text[start:end] for start, end in tokens[first:last]],
            "ner_tags": tags[first:last],
        }


def _find_cuts(document: Document, tokens: list[TokenRange], max_tokens: int) -> Iterator[int]:
    """Yield the index of the token that starts each row after the first. No cut is inside a span."""
    if len(tokens) <= max_tokens:
        return
    inside_spans = {offset for span in document.spans for offset in range(span.start + 1, span.end)}
    sentence_numbers = [number for number, sentence in enumerate(split_sentences(document.text)) for _ in sentence]

    def starts_sentence(index: int) -> bool:
        return sentence_numbers[tokens[index][0]] != sentence_numbers[tokens[index - 1][0]]

    first = 0
    while len(tokens) - first > max_tokens:
        allowed = [index for index in range(first + 1, first + max_tokens + 1) if tokens[index][0] not in inside_spans]
        if not allowed:
            raise UserError(f"{document.source} has a span of more than {max_tokens} tokens. Raise --max-tokens.")
        first = max(filter(starts_sentence, allowed), default=allowed[-1])
        yield first
