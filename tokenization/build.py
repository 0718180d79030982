"""The `tokenize` stage: tokens and word starts, computed once."""

import sys
import uuid
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from corpus.store import Corpus, read_part
from runkit.errors import UserError
from runkit.files import AnyPath, fingerprint, write_json
from runkit.manifest import link_to
from runkit.parallel import in_chunks
from runkit.progress import say, warn
from runkit.shards.runner import ShardRunner
from runkit.stage import open_stage
from tokenization.aligner import Aligner
from tokenization.coverage import SCRIPTS, count_by_script, missing_entries, unknown_rates
from tokenization.document_tokenizer import DocumentTokenizer
from tokenization.hub import ModelFolder, find_model, resolve_length
from tokenization.lexicon import read_lexicons
from tokenization.settings import DEFAULT_MODEL, TokenizeSettings
from tokenization.shards import TOKENS
from tokenization.vocabulary import load_mended_tokenizer, load_tokenizer, save_tokenizer

_WORRYING_UNKNOWN_RATE = 0.05
# The unmended tokenizer is tried on about this much text, for the report.
_SAMPLE_CHARACTERS = 4_000_000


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
        runner, shards = ShardRunner(stage.scratch / "steps", settings), len(documents.parts)
        parts = tuple(part.resolve() for part in documents.parts)
        cutting = DocumentTokenizer(stage.scratch.resolve(), parts, max_length, uuid.uuid4().hex)
        runner.run("characters", cutting.count, shards)
        tokenizer, added = _fitted_tokenizer(base, cutting.total("characters"), settings)
        save_tokenizer(tokenizer, stage.scratch / "tokenizer")
        write_json(stage.scratch / "terms.json", {"terms": terms})
        # Loaded before the workers are forked, so that they share it.
        cutting.tools()
        runner.run("tokenize", cutting.cut, shards)
        counts = cutting.total("counts")
        if not counts["tokens"]:
            raise UserError(f"No text in {corpus} gives a token with {base.name}. Check the corpus.")
        before, after = unknown_rates(_unmended_counts(base, documents)), unknown_rates(counts)
        report = {
            "documents": documents.size,
            **{name: counts[name] for name in ("pieces", "tokens", "words")},
            "unknown": sum(counts[f"unknown {script}"] for script in SCRIPTS),
            "unknown_rate": {"before": before, "after": after},
            "added": added,
        }
        stage.adopt("shards", "tokenizer")
        write_json(stage.draft / "report.json", report)
        stage.publish(max_length=max_length, corpus=link_to(Path(corpus), out))
        say(f"tokenize: {report['tokens']:,} tokens in {report['pieces']:,} pieces; {len(added)} entries added")
        say("tokenize: [UNK] " + ", ".join(f"{name} {before[name]:.3%} -> {after[name]:.3%}" for name in after))
        if after["all"] > _WORRYING_UNKNOWN_RATE:
            warn(f"{base.name} does not know this text's script well. Consider another model.")
    return out


def _fitted_tokenizer(base: ModelFolder, characters: Counter[str], settings: TokenizeSettings) -> tuple[Any, list[str]]:
    counts = np.zeros(sys.maxunicode + 1, dtype=np.int64)
    counts[list(map(int, characters))] = list(characters.values())
    added = missing_entries(load_mended_tokenizer(base.path), counts, settings)
    return load_mended_tokenizer(base.path, added), added


def _unmended_counts(base: ModelFolder, corpus: Corpus) -> Counter[str]:
    tokenizer, counts = load_tokenizer(base.path), Counter[str]()
    aligner = Aligner(tokenizer)
    for part in corpus.parts:
        texts = (note.text for note in read_part(part))
        share = _SAMPLE_CHARACTERS // len(corpus.parts) if corpus.characters > _SAMPLE_CHARACTERS else corpus.characters
        for chunk in islice(in_chunks(texts, len, share + 1), 1):
            counts.update(count_by_script(chunk, aligner.align(chunk), tokenizer.unk_token_id))
    return counts
