"""The work that `tokenize` does on one corpus shard: count its characters, then turn its documents into tokens."""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from corpus.characters import count_characters
from corpus.document import Document, group_hash
from corpus.store import read_part
from runkit.files import read_json, write_json
from runkit.parallel import in_chunks
from tokenization.aligner import Aligner
from tokenization.coverage import count_by_script
from tokenization.pieces import find_piece_ends
from tokenization.shards import TokenShard
from tokenization.vocabulary import load_tokenizer, save_tokenizer
from tokenization.word_boundaries import WordSegmenter, WordSplitter

_CHARACTERS_PER_BATCH = 200_000
_NUM_SPECIAL_TOKENS = 2  # [CLS] and [SEP] are added to every piece at training time.


@dataclass(frozen=True)
class DocumentTokenizer:
    """Tokenizes a corpus one shard at a time.

    The object holds only paths and numbers. The tokenizer, the lexicon and all results are files in `scratch`, so it
    can be pickled and run on any node.
    """

    scratch: Path
    corpus_parts: tuple[Path, ...]
    max_length: int
    # Unique to this run, so that a tokenizer cached by an earlier run in the same folder is not reused.
    run_id: str

    def count_shard_characters(self, shard_index: int) -> None:
        """Save how often each code point occurs in one shard."""
        documents = read_part(self.corpus_parts[shard_index])
        counts = count_characters(document.text for document in documents)
        nonzero_counts = {str(point): int(counts[point]) for point in np.flatnonzero(counts)}
        write_json(self._counts_file("characters", shard_index), nonzero_counts)

    def total_character_counts(self) -> dict[int, int]:
        """Return how often each code point occurs in the corpus, once every shard has been counted."""
        return {int(point): count for point, count in self._sum_counts("characters").items()}

    def set_tokenizer(self, tokenizer: Any, splitter_arguments: dict[str, Any]) -> None:
        """Save the tokenizer and the arguments of the `WordSplitter` that `tokenize_shard` will use."""
        save_tokenizer(tokenizer, self.scratch / "tokenizer")
        write_json(self.scratch / "terms.json", splitter_arguments)
        # Load them before the workers are forked, so that the workers share one copy.
        _load_components.cache_clear()
        _load_components(self.scratch, self.run_id)

    def count_shard_ids(self, shard_index: int) -> None:
        """Save how often each token id occurs in one shard."""
        aligner = _load_components(self.scratch, self.run_id).aligner
        texts = (document.text for document in read_part(self.corpus_parts[shard_index]))
        counts = Counter[int]()
        for batch in in_chunks(texts, len, _CHARACTERS_PER_BATCH):
            counts.update(np.concatenate([tokens.ids for tokens in aligner.align(batch)]).tolist())
        write_json(self._counts_file("ids", shard_index), {str(token_id): count for token_id, count in counts.items()})

    def used_ids(self) -> set[int]:
        """Return the token ids that occur in the corpus, once every shard has been counted."""
        return set(map(int, self._sum_counts("ids")))

    def tokenize_shard(self, shard_index: int) -> None:
        """Save the token shard for one corpus shard, and its counts for the report."""
        part = self.corpus_parts[shard_index]
        counts = Counter[str]()
        batches = in_chunks(read_part(part), lambda document: len(document.text), _CHARACTERS_PER_BATCH)
        shard = TokenShard.concatenate([self._tokenize_batch(batch, counts) for batch in batches])
        shard.save(self.scratch / "shards", part.stem)
        counts.update(pieces=len(shard.lengths), tokens=len(shard.ids), words=int(shard.word_starts.sum()))
        write_json(self._counts_file("counts", shard_index), counts)

    def total_token_counts(self) -> Counter[str]:
        """Return the corpus's numbers of "pieces", "tokens" and "words", and the counts of `count_by_script`."""
        return self._sum_counts("counts")

    def _tokenize_batch(self, documents: list[Document], counts: Counter[str]) -> TokenShard:
        """Tokenize documents and split them into pieces. Add their counts by script to `counts`."""
        components = _load_components(self.scratch, self.run_id)
        texts = [document.text for document in documents]
        batch_tokens = components.aligner.align(texts)
        counts.update(count_by_script(texts, batch_tokens, components.unknown_id))

        max_piece_tokens = self.max_length - _NUM_SPECIAL_TOKENS
        batch_word_starts, piece_lengths, piece_groups = [], [], []
        for document, tokens in zip(documents, batch_tokens, strict=True):
            word_starts = components.segmenter.word_starts(document.text, tokens)
            piece_ends = find_piece_ends(document.text, tokens, word_starts, max_piece_tokens)
            if len(piece_ends) > 1:
                # Every piece starts with a word, even where a word longer than a piece had to be split.
                word_starts[piece_ends[:-1]] = True
            batch_word_starts.append(word_starts)
            piece_lengths += [end - start for start, end in zip([0, *piece_ends], piece_ends, strict=False)]
            piece_groups += [group_hash(document.patient_id, document.text)] * len(piece_ends)

        return TokenShard(
            ids=np.concatenate([tokens.ids for tokens in batch_tokens]).astype(components.id_dtype),
            word_starts=np.concatenate(batch_word_starts),
            lengths=np.array(piece_lengths, np.int32),
            groups=np.array(piece_groups, np.uint64),
        )

    def _counts_file(self, folder: str, shard_index: int) -> Path:
        return self.scratch / folder / f"{shard_index}.json"

    def _sum_counts(self, folder: str) -> Counter[str]:
        total = Counter[str]()
        for shard_index in range(len(self.corpus_parts)):
            total.update(read_json(self._counts_file(folder, shard_index)))
        return total


@dataclass(frozen=True)
class _Components:
    aligner: Aligner
    segmenter: WordSegmenter
    unknown_id: int | None
    id_dtype: type[np.unsignedinteger]


@lru_cache(maxsize=1)
def _load_components(scratch: Path, _run_id: str) -> _Components:
    """Load what `set_tokenizer` saved, once per process. `_run_id` is only part of the cache key."""
    tokenizer = load_tokenizer(scratch / "tokenizer")
    return _Components(
        aligner=Aligner(tokenizer),
        segmenter=WordSegmenter(tokenizer, WordSplitter(**read_json(scratch / "terms.json"))),
        unknown_id=tokenizer.unk_token_id,
        id_dtype=np.uint16 if len(tokenizer) <= 2**16 else np.uint32,
    )
