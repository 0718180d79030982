"""The `tokenize` stage: tokens and word starts, computed once."""

from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from corpus.document import Document
from corpus.store import Corpus, read_part
from runkit.errors import UserError
from runkit.files import AnyPath, fingerprint, write_json
from runkit.parallel import in_chunks, map_in_processes
from runkit.progress import Progress, say, warn
from runkit.stage import open_stage
from tokenization.aligner import Aligner
from tokenization.hub import find_model, resolve_length
from tokenization.lexicon import read_lexicons
from tokenization.pieces import piece_ends
from tokenization.settings import DEFAULT_MODEL, TokenizeSettings
from tokenization.shards import TOKENS, Shard
from tokenization.vocabulary import load_mended_tokenizer, save_tokenizer
from tokenization.words import WordFinder

_CHUNK_CHARACTERS = 100_000
_WORRYING_UNKNOWN_SHARE = 0.05


def tokenize_corpus(
    corpus: AnyPath,
    out: AnyPath,
    model: AnyPath = DEFAULT_MODEL,
    settings: TokenizeSettings | None = None,
    *,
    overwrite: bool = False,
) -> Path:
    """Tokenize a corpus folder for `model`, with word boundaries, into the token folder `out`."""
    settings, out = settings or TokenizeSettings(), Path(out)
    documents = Corpus(Path(corpus))
    terms = read_lexicons(settings.lexicon)
    base = find_model(model, with_weights=False)
    max_length = resolve_length(settings.max_length, base)
    inputs = {
        "corpus": documents.fingerprint,
        "tokenizer": fingerprint(base.tokenizer_files()),
        "lexicon": xxhash.xxh3_128_hexdigest("\n".join(terms).encode()),
    }
    with open_stage(out, TOKENS, settings, inputs, overwrite) as stage:
        if stage.complete:
            return out
        tokenizer = load_mended_tokenizer(base.path)
        report = _write_shards(documents, _Cutter(tokenizer, terms, max_length), stage.draft, settings.workers)
        if not report["tokens"]:
            raise UserError(f"No text in {corpus} gives a token with {base.name}. Check the corpus.")
        if report["unknown"] > _WORRYING_UNKNOWN_SHARE * report["tokens"]:
            warn(f"{report['unknown'] / report['tokens']:.0%} of the tokens are unknown to {base.name}")
        save_tokenizer(tokenizer, stage.draft / "tokenizer")
        write_json(stage.draft / "report.json", report)
        stage.publish(max_length=max_length)
        say(f"tokenize: {report['tokens']:,} tokens in {report['pieces']:,} pieces")
    return out


class _Cutter:
    def __init__(self, tokenizer: Any, terms: list[str], max_length: int) -> None:
        self.unknown_id = tokenizer.unk_token_id
        self._aligner, self._words = Aligner(tokenizer), WordFinder(tokenizer, terms)
        self._room = max_length - 2
        self._id_type = np.uint16 if len(tokenizer) <= 1 << 16 else np.uint32

    def __call__(self, documents: list[Document]) -> Shard:
        ids, starts, lengths, groups = [], [], [], []
        for document, tokens in zip(documents, self._aligner.align([each.text for each in documents]), strict=True):
            word_starts = self._words.word_starts(document.text, tokens)
            ends = piece_ends(document.text, tokens, word_starts, self._room)
            word_starts[ends[:-1]] = True
            ids.append(tokens.ids)
            starts.append(word_starts)
            lengths += [end - start for start, end in zip([0, *ends], ends, strict=False)]
            group = f"patient {document.patient_id}" if document.patient_id else f"text {document.text}"
            groups += [xxhash.xxh3_64_intdigest(group.encode())] * len(ends)
        return Shard(
            np.concatenate(ids).astype(self._id_type),
            np.concatenate(starts),
            np.array(lengths, dtype=np.int32),
            np.array(groups, dtype=np.uint64),
        )


def _write_shards(corpus: Corpus, cutter: _Cutter, folder: Path, workers: int | None) -> dict[str, int]:
    def cut(job: tuple[str, list[Document]]) -> tuple[str, int, Shard]:
        return job[0], len(job[1]), cutter(job[1])

    jobs = (
        (part.stem, chunk)
        for part in corpus.parts
        for chunk in in_chunks(read_part(part), lambda document: len(document.text), _CHUNK_CHARACTERS)
    )
    report = {"documents": corpus.size, "pieces": 0, "tokens": 0, "words": 0, "unknown": 0}
    with Progress("tokenize", corpus.size) as progress:
        for name, results in groupby(map_in_processes(cut, jobs, workers), lambda result: result[0]):
            chunks = []
            for _, count, chunk in results:
                chunks.append(chunk)
                progress.advance(count)
            shard = Shard.joined(chunks)
            shard.save(folder / "shards", name)
            report["pieces"] += len(shard.lengths)
            report["tokens"] += len(shard.ids)
            report["words"] += int(shard.word_starts.sum())
            report["unknown"] += int((shard.ids == cutter.unknown_id).sum())
    return report
