"""Check that taggers learn, and that they predict the same after they are saved and loaded."""

import json
import random
from pathlib import Path

from bingli.diagnostics.random_inputs import ALPHABET, write_random_bert
from bingli.diagnostics.result import require
from corpus.annotations import read_annotated
from tagging.finetune import finetune
from tagging.scores.spans import score_tagger
from tagging.settings import FinetuneSettings
from tagging.tagger import Tagger

_MIN_F1 = 0.9
# Names are made of characters that nothing else uses, so any working model learns them in a few steps.
_SURNAMES, _GIVEN_NAMES, _OTHER_CHARACTERS = ALPHABET[:3], ALPHABET[3:6], ALPHABET[6:30]


def check_finetuning(folder: Path) -> str:
    train, dev = (_write_labelled_notes(folder / f"{count}.jsonl", count) for count in (64, 16))
    bert = write_random_bert(folder / "model", is_small=True)
    taggers: dict[str, tuple[Path | str, FinetuneSettings]] = {
        "BERT": (bert, FinetuneSettings(epochs=3, learning_rate=5e-4)),
        "BERT-BiLSTM-CRF": (bert, FinetuneSettings(epochs=3, learning_rate=5e-4, bilstm=True, crf=True)),
        "CNN": ("cnn", FinetuneSettings(epochs=10)),
        "BiLSTM": ("bilstm", FinetuneSettings(epochs=10)),
    }
    for name, (model, settings) in taggers.items():
        tagger = Tagger.load(finetune(train, dev, folder / name, model, settings))
        f1 = score_tagger(tagger.tag_many, read_annotated(dev))["f1"]
        require(f1 >= _MIN_F1, f"a {name} tagger reaches only {f1:.0%} F1 on a trivial task")
    return f"{', '.join(taggers)} learn a trivial task, and predict it after saving and loading"


def _write_labelled_notes(path: Path, count: int) -> Path:
    rng = random.Random(count)
    lines = []
    for _ in range(count):
        before, after = ("".join(rng.choices(_OTHER_CHARACTERS, k=rng.randint(2, 15))) for _ in range(2))
        name = rng.choice(_SURNAMES) + rng.choice(_GIVEN_NAMES)
        entity = {"start": len(before), "end": len(before) + len(name), "type": "PERSON"}
        lines.append(json.dumps({"text": before + name + after, "entities": [entity]}) + "\n")
    path.write_text("".join(lines))
    return path
