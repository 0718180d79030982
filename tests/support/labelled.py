"""Labelled notes that are so simple that a tiny model learns their PHI in a second."""

import random

# Clinical text without PHI.
FILLER = ["患者无发热。", "血压正常，", "继续治疗。", "复查CT。", "体温37.5℃。"]
# Pieces of text with PHI, each with its spans.
PHI = [
    ("张三", [(0, 2, "PERSON")]),
    ("王芳", [(0, 2, "PERSON")]),
    # The token 150 holds the end of the date and the start of the time.
    ("于2020-01-1508:30", [(1, 11, "DATE"), (11, 16, "TIME")]),
]
# Fine-tuning settings that are enough for these notes.
QUICK = {"epochs": 6, "learning_rate": 3e-3, "head_learning_rate": 1e-2, "batch_size": 8, "dropout": 0}


def made_up(seed, count):
    """Yield `count` labelled notes as JSON records."""
    rng = random.Random(seed)
    for _ in range(count):
        text, entities = "", []
        for _ in range(rng.randint(1, 6)):
            text += "".join(rng.choices(FILLER, k=rng.randint(0, 3)))
            phi_text, spans = rng.choice(PHI)
            for start, end, span_type in spans:
                entities.append({"start": len(text) + start, "end": len(text) + end, "type": span_type})
            text += phi_text + "，"
        yield {"text": text, "entities": entities}
