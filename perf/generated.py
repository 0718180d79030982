"""Inputs that the benchmarks make for themselves."""

import json
import random
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from corpus.readers import open_inputs
from corpus.settings import ReadSettings

_HAN = [chr(point) for point in range(0x4E00, 0x9FA6)]
_CLAUSE = re.compile(r"[^，。！？\s]{4,30}")
_BERT_VOCABULARY = 21_128


def read_texts(notes: Sequence[Path], text_fields: list[str] | None) -> list[str]:
    files = open_inputs(notes, ReadSettings(text_field=text_fields or []))
    return [note.text for file in files for note in file.documents_or_stop()]


def edited(chance: random.Random, text: str, edits: int) -> str:
    """With characters replaced, inserted or removed at random places."""
    characters = list(text)
    for _ in range(edits):
        place = chance.randrange(len(characters))
        characters[place : place + chance.choice((0, 1, 1))] = chance.choice(
            ([], [chance.choice(text)], [chance.choice(text)])
        )
    return "".join(characters)


def recombined(texts: Sequence[str]) -> Iterator[str]:
    """Endless notes made of the clauses of real ones. 5% are copies, and each ends with one of 200 stock sentences."""
    chance = random.Random(0)
    clauses = sorted({clause for text in texts for clause in _CLAUSE.findall(text)})

    def sentence() -> str:
        return "，".join(chance.choices(clauses, k=3)) + "。"

    stock = [sentence() for _ in range(200)]
    recent = [sentence()] * 1000
    while True:
        if chance.random() < 0.05:
            yield edited(chance, chance.choice(recent), chance.randint(0, 2))
        else:
            note = "".join(sentence() for _ in range(chance.randint(2, 16))) + chance.choice(stock)
            recent[chance.randrange(len(recent))] = note
            yield note


def write_notes(path: Path, notes: Iterator[str], megabytes: float = float("inf")) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as stream:
        for number, text in enumerate(notes):
            record = {"id": f"{path.stem}-{number}", "patient_id": f"{path.stem}-{number // 8}", "text": text}
            stream.write(json.dumps(record, ensure_ascii=False).encode() + b"\n")
            if stream.tell() >= megabytes * 1e6:
                break
    return path


def random_notes(count: int) -> Iterator[str]:
    """Random characters, in notes about as long as the consultations."""
    chance = random.Random(0)
    for _ in range(count):
        yield "".join(chance.choices(_HAN[:5000], k=min(max(round(chance.lognormvariate(5.36, 0.3)), 20), 510)))


def write_random_bert(folder: Path) -> Path:
    """The shape of bert-base-chinese, with no download."""
    from transformers import BertConfig, BertForMaskedLM, BertTokenizer

    entries = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *_HAN]
    entries += [f"[unused{number}]" for number in range(_BERT_VOCABULARY - len(entries))]
    BertTokenizer(vocab={entry: index for index, entry in enumerate(entries)}).save_pretrained(folder)
    BertForMaskedLM(BertConfig(vocab_size=len(entries))).save_pretrained(folder)
    return folder
