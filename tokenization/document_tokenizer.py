"""The work on one shard of a corpus: count its characters, then turn it into pieces of tokens."""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from corpus.characters import count_characters
from corpus.document import Document, group_hash
from corpus.store import read_part
from runkit.files import read_json, write_json
from runkit.parallel import in_chunks
from tokenization.aligner import Aligner
from tokenization.coverage import count_by_script
from tokenization.pieces import piece_ends
from tokenization.shards import Shard
from tokenization.vocabulary import load_tokenizer
from tokenization.words import WordFinder

_CHUNK_CHARACTERS = 200_000


@dataclass(frozen=True)
class DocumentTokenizer:
    """`scratch` holds the tokenizer and the terms, so that a task can run on any node."""

    scratch: Path
    parts: tuple[Path, ...]
    max_length: int
    # Tells this job's tools from those of an earlier one in the same folder.
    identity: str

    def count(self, rank: int) -> None:
        counts = count_characters(document.text for document in read_part(self.parts[rank]))
        write_json(
            self._result("characters", rank), {str(point): int(counts[point]) for point in np.flatnonzero(counts)}
        )

    def cut(self, rank: int) -> None:
        counts = Counter[str]()
        chunks = in_chunks(read_part(self.parts[rank]), lambda document: len(document.text), _CHUNK_CHARACTERS)
        shard = Shard.joined([self._cut_chunk(chunk, counts) for chunk in chunks])
        shard.save(self.scratch / "shards", self.parts[rank].stem)
        counts.update(pieces=len(shard.lengths), tokens=len(shard.ids), words=int(shard.word_starts.sum()))
        write_json(self._result("counts", rank), counts)

    def total(self, kind: str) -> Counter[str]:
        total = Counter[str]()
        for rank in range(len(self.parts)):
            total.update(read_json(self._result(kind, rank)))
        return total

    def tools(self) -> tuple[Aligner, WordFinder, int | None, type]:
        return _load_tools(self.scratch, self.identity)

    def _cut_chunk(self, documents: list[Document], counts: Counter[str]) -> Shard:
        aligner, words, unknown_id, id_type = self.tools()
        texts = [document.text for document in documents]
        aligned = aligner.align(texts)
        counts.update(count_by_script(texts, aligned, unknown_id))
        starts, lengths, groups = [], [], []
        for document, tokens in zip(documents, aligned, strict=True):
            word_starts = words.word_starts(document.text, tokens)
            ends = piece_ends(document.text, tokens, word_starts, self.max_length - 2)
            if len(ends) > 1:
                word_starts[ends[:-1]] = True
            starts.append(word_starts)
            lengths += [end - start for start, end in zip([0, *ends], ends, strict=False)]
            groups += [group_hash(document.patient_id, document.text)] * len(ends)
        ids: np.ndarray = np.concatenate([tokens.ids for tokens in aligned]).astype(id_type)
        return Shard(ids, np.concatenate(starts), np.array(lengths, np.int32), np.array(groups, np.uint64))

    def _result(self, kind: str, rank: int) -> Path:
        return self.scratch / kind / f"{rank}.json"


@lru_cache(maxsize=1)
def _load_tools(scratch: Path, _identity: str) -> tuple[Aligner, WordFinder, int | None, type]:
    tokenizer = load_tokenizer(scratch / "tokenizer")
    words = WordFinder(tokenizer, read_json(scratch / "terms.json")["terms"])
    return Aligner(tokenizer), words, tokenizer.unk_token_id, np.uint16 if len(tokenizer) <= 1 << 16 else np.uint32
