"""The `tokenize` stage: turn a corpus into token shards with word boundaries, once, before pretraining."""

import sys
import uuid
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from corpus.characters import is_han
from corpus.store import Corpus, read_part
from runkit.errors import UserError
from runkit.files import AnyPath, fingerprint, write_json
from runkit.manifest import link_to
from runkit.parallel import in_chunks
from runkit.progress import say, warn
from runkit.shards.runner import ShardRunner
from runkit.stage import open_stage
from tokenization.aligner import Aligner
from tokenization.coverage import SCRIPTS, count_by_script, find_missing_tokens, unknown_rates
from tokenization.document_tokenizer import DocumentTokenizer
from tokenization.hub import ModelFolder, find_model, resolve_length
from tokenization.lexicon import read_lexicons
from tokenization.segmenters import dictionary_fingerprint, read_user_dictionary
from tokenization.settings import DEFAULT_MODEL, TokenizeSettings
from tokenization.shards import TOKENS
from tokenization.trimming import trim_tokenizer
from tokenization.vocabulary import load_patched_tokenizer, load_tokenizer

_UNKNOWN_RATE_WARNING_THRESHOLD = 0.05
_MAX_TOKENS_PER_CHINESE_CHARACTER = 1.2
_MIN_CHINESE_SHARE = 0.05
# The report measures the [UNK] rate of the model's original tokenizer on about this much text.
_SAMPLE_CHARACTERS = 4_000_000


def tokenize_corpus(
    corpus: AnyPath,
    out: AnyPath,
    model: AnyPath = DEFAULT_MODEL,
    settings: TokenizeSettings | None = None,
    *,
    overwrite: bool = False,
) -> Path:
    """Tokenize a corpus for pretraining, and mark its word boundaries for whole-word masking.

    Frequent characters that a BERT vocabulary lacks are added to it, and long notes are split into pieces that fit
    the model. Calling the function again resumes an unfinished run, and does nothing after a finished one.

    Args:
        corpus: The folder that `build_corpus` wrote.
        out: The output folder. It gets `shards/`, `tokenizer/` and `report.json`.
        model: The model whose tokenizer to use: a Hugging Face Hub name, a model folder, or the output folder of
            `pretrain_mlm`.
        settings: The flags of `bingli tokenize`. None uses the defaults.
        overwrite: Whether to replace the contents of `out` if they were made with other settings or inputs.

    Returns:
        The path `out`, to pass to `pretrain_mlm`.

    Raises:
        UserError: If the corpus, the model or a lexicon cannot be read, if `max_length` is too long for the model, or
            if `out` is in use or holds a different run.

    Example:
        settings = bingli.TokenizeSettings(max_length=256, lexicon=["drugs.txt"])
        tokens = bingli.tokenize_corpus("corpus", "tokens", settings=settings)
    """
    settings = settings or TokenizeSettings()
    out = Path(out)
    documents = Corpus(Path(corpus))
    terms = read_lexicons(settings.lexicon)
    user_dictionary = read_user_dictionary(settings)
    base_model = find_model(model, with_weights=False)
    max_length = resolve_length(settings.max_length, base_model)
    input_fingerprints = {
        "corpus": documents.fingerprint,
        "tokenizer": fingerprint(base_model.tokenizer_files()),
        "lexicon": xxhash.xxh3_128_hexdigest("\n".join(terms).encode()),
        "jieba dictionary": dictionary_fingerprint(user_dictionary),
    }
    splitter_arguments = {"terms": terms, "segmenter": settings.segmenter, "user_dictionary": user_dictionary}
    with open_stage(out, TOKENS, settings, input_fingerprints, overwrite) as stage:
        if stage.complete:
            return out
        counts, vocabulary = _write_shards(
            stage.scratch, documents, base_model, splitter_arguments, max_length, settings
        )
        if not counts["tokens"]:
            raise UserError(f"The tokenizer of {base_model.name} finds no tokens in {corpus}. Check the corpus.")
        report = _build_report(documents, base_model, counts) | vocabulary
        stage.add_to_draft("shards", "tokenizer")
        write_json(stage.draft / "report.json", report)
        stage.publish(max_length=max_length, corpus=link_to(Path(corpus), out), surrogate_key=documents.surrogate_key)
        _print_summary(report, base_model)
        _warn_about_split_characters(counts, base_model)
    return out


def _write_shards(
    scratch: Path,
    documents: Corpus,
    base_model: ModelFolder,
    splitter_arguments: dict[str, Any],
    max_length: int,
    settings: TokenizeSettings,
) -> tuple[Counter[str], dict[str, Any]]:
    """Write the tokenizer and the shards to `scratch`. Return the counts, and the report's part on the vocabulary."""
    corpus_parts = tuple(part.resolve() for part in documents.parts)
    document_tokenizer = DocumentTokenizer(scratch.resolve(), corpus_parts, max_length, run_id=uuid.uuid4().hex)
    runner = ShardRunner(scratch / "steps", settings)

    # First pass: count the characters, to find those that the vocabulary lacks.
    runner.run("characters", document_tokenizer.count_shard_characters, len(corpus_parts))
    character_counts = document_tokenizer.total_character_counts()
    added_tokens = _choose_tokens_to_add(base_model, character_counts, settings)
    tokenizer = load_patched_tokenizer(base_model.path, added_tokens)
    document_tokenizer.set_tokenizer(tokenizer, splitter_arguments)
    vocabulary_report: dict[str, Any] = {"added": added_tokens}

    if settings.trim_vocabulary:
        runner.run("vocabulary", document_tokenizer.count_shard_ids, len(corpus_parts))
        trimmed = trim_tokenizer(tokenizer, document_tokenizer.used_ids())
        document_tokenizer.set_tokenizer(trimmed, splitter_arguments)
        vocabulary_report |= {"trimmed_from": len(tokenizer), "vocabulary_size": len(trimmed)}

    # Last pass: tokenize with the final vocabulary.
    runner.run("tokenize", document_tokenizer.tokenize_shard, len(corpus_parts))
    counts = document_tokenizer.total_token_counts()
    points, occurrences = np.array(list(character_counts.items()), np.int64).T
    counts["characters chinese"] = int(occurrences[is_han(points)].sum())
    return counts, vocabulary_report


def _choose_tokens_to_add(
    base_model: ModelFolder, character_counts: dict[int, int], settings: TokenizeSettings
) -> list[str]:
    counts_by_code_point = np.zeros(sys.maxunicode + 1, dtype=np.int64)
    counts_by_code_point[list(character_counts)] = list(character_counts.values())
    return find_missing_tokens(load_patched_tokenizer(base_model.path), counts_by_code_point, settings)


def _build_report(documents: Corpus, base_model: ModelFolder, counts: Counter[str]) -> dict[str, Any]:
    original_counts = _count_with_original_tokenizer(base_model, documents)
    return {
        "documents": documents.size,
        "pieces": counts["pieces"],
        "tokens": counts["tokens"],
        "words": counts["words"],
        "unknown": sum(counts[f"unknown {script}"] for script in SCRIPTS),
        "unknown_rate": {"before": unknown_rates(original_counts), "after": unknown_rates(counts)},
    }


def _count_with_original_tokenizer(base_model: ModelFolder, documents: Corpus) -> Counter[str]:
    """Count tokens and [UNK] by script with the unchanged tokenizer, on a sample from the start of every shard."""
    tokenizer = load_tokenizer(base_model.path)
    aligner = Aligner(tokenizer)
    if documents.characters > _SAMPLE_CHARACTERS:
        characters_per_part = _SAMPLE_CHARACTERS // len(documents.parts)
    else:
        characters_per_part = documents.characters

    counts = Counter[str]()
    for part in documents.parts:
        texts = (document.text for document in read_part(part))
        sample = next(in_chunks(texts, len, characters_per_part + 1), None)
        if sample:
            counts.update(count_by_script(sample, aligner.align(sample), tokenizer.unk_token_id))
    return counts


def _print_summary(report: dict[str, Any], base_model: ModelFolder) -> None:
    num_added = len(report["added"])
    say(f"tokenize: {report['tokens']:,} tokens in {report['pieces']:,} pieces; {num_added} vocabulary entries added")
    if "trimmed_from" in report:
        say(f"tokenize: trimmed the vocabulary from {report['trimmed_from']:,} to {report['vocabulary_size']:,} tokens")
    before, after = report["unknown_rate"]["before"], report["unknown_rate"]["after"]
    rate_changes = [f"{script} {before[script]:.3%} -> {after[script]:.3%}" for script in after]
    say(f"tokenize: [UNK] {', '.join(rate_changes)}")
    if after["all"] > _UNKNOWN_RATE_WARNING_THRESHOLD:
        warn(f"The vocabulary of {base_model.name} covers this text's writing system poorly. Consider another model.")


def _warn_about_split_characters(counts: Counter[str], base_model: ModelFolder) -> None:
    """Warn if Chinese characters are cut into bytes. Such a tokenizer has no [UNK], so it looks like a good fit."""
    tokens_per_character = counts["tokens chinese"] / max(counts["characters chinese"], 1)
    is_chinese_corpus = counts["tokens chinese"] > _MIN_CHINESE_SHARE * counts["tokens"]
    if is_chinese_corpus and tokens_per_character > _MAX_TOKENS_PER_CHINESE_CHARACTER:
        warn(
            f"The tokenizer of {base_model.name} splits this text badly: it takes {tokens_per_character:.1f} tokens "
            "for each Chinese character, where a Chinese or multilingual model takes at most 1. Training will be "
            "slower, and the model has probably seen little Chinese. Consider another model."
        )
