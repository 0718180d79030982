"""The seq2seq detector: a model that lists the PHI of each passage, as in "person: Ann Lee ; date: March 3".

Its prompt also shows similar passages, retrieved by BM25, whose PHI has been replaced by its type.
"""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from corpus.characters import HAN
from corpus.document import Document
from corpus.folding import fold
from pretrain.modeling.loading import load_model, quiet_transformers
from redaction.detection.detectors.terms import is_on_word_boundaries
from redaction.detection.findings import MAX_MODEL_CONFIDENCE, SURE, Finding, merge_overlaps
from runkit.extras import import_extra
from runkit.files import read_json, write_json
from tokenization.hub import ModelFolder, find_model

MAX_PASSAGE_CHARACTERS = 300

_PROMPTING_FILE = "prompting.json"
_MAX_NEW_TOKENS = 128
_EXAMPLES_PER_PROMPT = 2
_BATCH_SIZE = 32
# A full stop after an initial or a title such as "Dr." ends no sentence. This differs from
# `corpus.sentences` on purpose: stored detectors were trained on passages that were cut here.
_UP_TO_LAST_SENTENCE_END = re.compile(r".*(?:\n|[。!?;]|(?<![A-Z])(?<![A-Z][a-z])\. )", re.DOTALL)
_UP_TO_LAST_WORD_END = re.compile(r".*[\s,]", re.DOTALL)

# The model's answer for one passage: each "type: mention" item, with its probability.
Answer = list[tuple[str, float]]


class _Passage(NamedTuple):
    note_index: int
    start: int
    end: int


def split_passages(text: str, max_length: int = MAX_PASSAGE_CHARACTERS) -> Iterator[tuple[int, int]]:
    """Yield each passage's (start, end). It ends with a sentence if possible, else with a word."""
    start = 0
    while start < len(text):
        end = min(start + max_length, len(text))
        if end < len(text):
            match = _UP_TO_LAST_SENTENCE_END.match(text, start, end) or _UP_TO_LAST_WORD_END.match(text, start, end)
            if match:
                end = match.end()
        if text[start:end].strip():
            yield start, end
        start = end


def load_seq2seq(folder: ModelFolder) -> tuple[Any, Any]:
    """Return the model, on the GPU if there is one, and its tokenizer."""
    model, _ = load_model(AutoModelForSeq2SeqLM, folder, folder.config())
    tokenizer = AutoTokenizer.from_pretrained(folder.path, trust_remote_code=False)
    return model.to("cuda" if torch.cuda.is_available() else "cpu"), tokenizer


class PromptBuilder:
    """Builds a passage's prompt, with the examples that are most similar to it."""

    def __init__(self, examples: list[str]) -> None:
        self.examples = examples
        if examples:
            self._index = import_extra("bm25s", "seq2seq", "The seq2seq detector").BM25()
            self._index.index([_search_terms(example) for example in examples], show_progress=False)

    def build(self, passage: str, with_examples: bool = True) -> str:
        examples = self._retrieve(passage) if with_examples else []
        example_parts = [f"example: {example}" for example in examples]
        return " ".join([*example_parts, f"list identifiers: {passage}"])

    def _retrieve(self, passage: str) -> list[str]:
        terms = _search_terms(passage)
        if not self.examples or not terms:
            return []
        best_last = self._index.get_scores(terms).argsort()
        return [self.examples[index] for index in best_last[-_EXAMPLES_PER_PROMPT:]]


def _search_terms(text: str) -> list[str]:
    return re.findall(rf"[{HAN}]|[a-z]+", text.lower())


class Seq2SeqDetector:
    """Generates each passage's list of PHI, and finds the listed mentions in the passage."""

    kind = "seq2seq"

    def __init__(self, model: Any, tokenizer: Any, prompt_builder: PromptBuilder, types: list[str]) -> None:
        self.model = model.eval()
        self.tokenizer = tokenizer
        self.prompt_builder = prompt_builder
        self.types = types

    @classmethod
    def load(cls, folder: Path) -> Self:
        stored = read_json(folder / _PROMPTING_FILE)
        model, tokenizer = load_seq2seq(find_model(folder))
        return cls(model, tokenizer, PromptBuilder(stored["examples"]), stored["types"])

    def save(self, folder: Path) -> None:
        with quiet_transformers():
            self.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)
        write_json(folder / _PROMPTING_FILE, {"types": self.types, "examples": self.prompt_builder.examples})

    def without_examples(self) -> "Seq2SeqDetector":
        return Seq2SeqDetector(self.model, self.tokenizer, PromptBuilder([]), self.types)

    def find(self, notes: Sequence[Document]) -> list[list[Finding]]:
        texts = [fold(note.text) for note in notes]
        passages = [_Passage(index, *span) for index, text in enumerate(texts) for span in split_passages(text)]
        passages.sort(key=lambda passage: passage.end - passage.start)  # Similar lengths need less padding.
        findings: list[list[Finding]] = [[] for _ in notes]
        for first in range(0, len(passages), _BATCH_SIZE):
            batch = passages[first : first + _BATCH_SIZE]
            prompts = [self.prompt_builder.build(texts[index][start:end]) for index, start, end in batch]
            for (index, start, end), answer in zip(batch, self._generate(prompts), strict=True):
                findings[index] += locate_mentions(answer, self.types, texts[index], start, end)
        return [merge_overlaps(note_findings) for note_findings in findings]

    @torch.inference_mode()
    def _generate(self, prompts: list[str]) -> list[Answer]:
        inputs = self.tokenizer(prompts, padding=True, return_tensors="pt").to(self.model.device)
        recorder = _GreedyLogProbRecorder()
        sequences = self.model.generate(
            **inputs, max_new_tokens=_MAX_NEW_TOKENS, do_sample=False, num_beams=1, logits_processor=[recorder]
        )
        token_ids = sequences[:, 1:].tolist()  # (prompts, steps), without the decoder's start token
        log_probs = torch.stack(recorder.log_probs, 1).tolist()  # (prompts, steps)
        return [self._decode_answer(*sequence) for sequence in zip(token_ids, log_probs, strict=True)]

    def _decode_answer(self, token_ids: list[int], log_probs: list[float]) -> Answer:
        """Split the tokens at each semicolon. An item's probability is the geometric mean over its tokens."""
        special_ids = self.tokenizer.all_special_ids
        tokens = [
            (token, log_prob) for token, log_prob in zip(token_ids, log_probs, strict=True) if token not in special_ids
        ]

        def is_semicolon(token: tuple[int, float]) -> bool:
            return self.tokenizer.decode([token[0]]).strip() == ";"

        answer = []
        for is_separator, item_tokens in groupby(tokens, is_semicolon):
            if not is_separator:
                item_ids, item_log_probs = zip(*item_tokens, strict=True)
                probability = math.exp(sum(item_log_probs) / len(item_log_probs))
                answer.append((self.tokenizer.decode(item_ids), probability))
        return answer


class _GreedyLogProbRecorder:
    """A logits processor that records each greedy choice's log-probability, not the whole vocabulary's scores."""

    def __init__(self) -> None:
        self.log_probs: list[torch.Tensor] = []

    def __call__(self, _input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        self.log_probs.append(scores.amax(-1) - scores.logsumexp(-1))
        return scores


def format_answer(passage: Document) -> str:
    """Return the answer that the model should generate for a labelled passage."""
    items = [f"{span.type.lower()}: {passage.text[span.start : span.end]}" for span in passage.spans]
    return " ; ".join(dict.fromkeys(items)) or "none"


def locate_mentions(answer: Answer, types: list[str], text: str, start: int, end: int) -> Iterator[Finding]:
    """Yield every occurrence of the answer's mentions in `text[start:end]`. Invented ones have none."""
    types_by_name = {phi_type.lower(): phi_type for phi_type in types}
    for item, probability in answer:
        type_name, _, mention = fold(item).partition(":")
        phi_type = types_by_name.get(type_name.strip().lower())
        characters = "".join(mention.split())
        if not phi_type or not characters:
            continue
        # The tokenizer may have added or removed spaces.
        pattern = re.compile(r"\s{0,3}".join(re.escape(character) for character in characters))
        confidence = min(max(probability, SURE), MAX_MODEL_CONFIDENCE)
        for match in pattern.finditer(text, start, end):
            if is_on_word_boundaries(text, *match.span()):
                yield Finding(*match.span(), phi_type, confidence)
