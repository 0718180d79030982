"""A seq2seq model that writes out the PHI of each passage, prompted with like passages whose PHI is scrubbed."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, Self

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from corpus.characters import HAN
from corpus.document import Document
from corpus.folding import fold
from pretrain.modeling.loading import load_model, quiet_transformers
from redaction.detection.detectors.terms import is_whole
from redaction.detection.findings import SURE, SUREST_GUESS, Finding, united
from runkit.extras import import_extra
from runkit.files import read_json, write_json
from tokenization.hub import ModelFolder, find_model

NOTHING = "none"

_PROMPTING = "prompting.json"
LONGEST_PASSAGE, _LONGEST_ANSWER = 300, 128
_EXAMPLES_SHOWN, _BATCH = 2, 32
_BREAKS = (re.compile(r".*(?:\n|[。!?;]|(?<![A-Z])(?<![A-Z][a-z])\. )", re.DOTALL), re.compile(r".*[\s,]", re.DOTALL))


def passages(text: str, longest: int = LONGEST_PASSAGE) -> Iterator[tuple[int, int]]:
    """Cut at the end of a sentence where there is one."""
    start = 0
    while start < len(text):
        end = start + longest
        found = next(filter(None, (each.match(text, start, end) for each in _BREAKS)), None)
        end = len(text) if end >= len(text) else found.end() if found else end
        if text[start:end].strip():
            yield start, end
        start = end


def load_seq2seq(folder: ModelFolder) -> tuple[Any, Any]:
    model, _ = load_model(AutoModelForSeq2SeqLM, folder, folder.config())
    tokenizer = AutoTokenizer.from_pretrained(folder.path, trust_remote_code=False)
    return model.to("cuda" if torch.cuda.is_available() else "cpu"), tokenizer


class Prompter:
    def __init__(self, examples: list[str]) -> None:
        self.examples = examples
        if examples:
            self._index = import_extra("bm25s", "seq2seq", "The seq2seq detector").BM25()
            self._index.index(list(map(_words, examples)), show_progress=False)

    def prompt(self, passage: str, with_examples: bool = True) -> str:
        shown = []
        if with_examples and self.examples and (words := _words(passage)):
            shown = [self.examples[index] for index in self._index.get_scores(words).argsort()[-_EXAMPLES_SHOWN:]]
        return " ".join([*(f"example: {each}" for each in shown), f"list identifiers: {passage}"])


class Seq2SeqDetector:
    kind = "seq2seq"

    def __init__(self, model: Any, tokenizer: Any, prompter: Prompter, types: list[str]) -> None:
        self.model, self.tokenizer, self.prompter, self.types = model.eval(), tokenizer, prompter, types

    @classmethod
    def load(cls, folder: Path) -> Self:
        stored = read_json(folder / _PROMPTING)
        return cls(*load_seq2seq(find_model(folder)), Prompter(stored["examples"]), stored["types"])

    def save(self, folder: Path) -> None:
        with quiet_transformers():
            self.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)
        write_json(folder / _PROMPTING, {"types": self.types, "examples": self.prompter.examples})

    def without_examples(self) -> "Seq2SeqDetector":
        return Seq2SeqDetector(self.model, self.tokenizer, Prompter([]), self.types)

    def find(self, notes: Sequence[Document]) -> list[list[Finding]]:
        texts, found = [fold(note.text) for note in notes], [list[Finding]() for _ in notes]
        places = [(index, start, end) for index, text in enumerate(texts) for start, end in passages(text)]
        places.sort(key=lambda place: place[2] - place[1])
        for first in range(0, len(places), _BATCH):
            batch = places[first : first + _BATCH]
            answers = self._answers([self.prompter.prompt(texts[index][start:end]) for index, start, end in batch])
            for (index, start, end), answer in zip(batch, answers, strict=True):
                found[index] += located(answer, self.types, texts[index], start, end)
        return list(map(united, found))

    @torch.inference_mode()
    def _answers(self, prompts: list[str]) -> Iterator[list[tuple[str, float]]]:
        """Each answer's items, with the mean probability of their tokens."""
        inputs = self.tokenizer(prompts, padding=True, return_tensors="pt").to(self.model.device)
        chances = _Chances()
        written = self.model.generate(
            **inputs, max_new_tokens=_LONGEST_ANSWER, do_sample=False, num_beams=1, logits_processor=[chances]
        )
        for ids, logs in zip(written[:, 1:].tolist(), torch.stack(chances.logs, 1).tolist(), strict=True):
            special = self.tokenizer.all_special_ids
            tokens = [(token, log) for token, log in zip(ids, logs, strict=True) if token not in special]
            groups = groupby(tokens, lambda token: self.tokenizer.decode(token[:1]).strip() == ";")
            items = [list(zip(*group, strict=True)) for is_separator, group in groups if not is_separator]
            yield [(self.tokenizer.decode(own), math.exp(sum(logs) / len(logs))) for own, logs in items]


class _Chances:
    """Keeps the log-probability of each greedy choice, not the scores of the whole vocabulary."""

    def __init__(self) -> None:
        self.logs: list[torch.Tensor] = []

    def __call__(self, _ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        self.logs.append(scores.amax(-1) - scores.logsumexp(-1))
        return scores


def located(answer: list[tuple[str, float]], types: list[str], text: str, start: int, end: int) -> Iterator[Finding]:
    """A mention counts only where it occurs in the passage. The tokenizer may have moved its spaces."""
    by_name = {kind.lower(): kind for kind in types}
    for item, chance in answer:
        name, _, mention = fold(item).partition(":")
        if (kind := by_name.get(name.strip().lower())) and (characters := "".join(mention.split())):
            for match in re.compile(r"\s{0,3}".join(map(re.escape, characters))).finditer(text, start, end):
                if is_whole(text, *match.span()):
                    yield Finding(*match.span(), kind, min(max(chance, SURE), SUREST_GUESS))


def _words(text: str) -> list[str]:
    return re.findall(rf"[{HAN}]|[a-z]+", text.lower())
