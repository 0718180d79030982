"""Notes whose PHI a tiny model learns in a second."""

import random

FILLER = ["患者无发热。", "血压正常，", "继续治疗。", "复查CT。", "体温37.5℃。"]
PHI = [
    ("张三", [(0, 2, "PERSON")]),
    ("王芳", [(0, 2, "PERSON")]),
    # The token 150 holds the end of the date and the start of the time.
    ("于2020-01-1508:30", [(1, 11, "DATE"), (11, 16, "TIME")]),
]
QUICK = {"epochs": 6, "learning_rate": 3e-3, "head_learning_rate": 1e-2, "batch_size": 8, "dropout": 0}


def made_up(seed, count):
    chance = random.Random(seed)
    for _ in range(count):
        text, entities = "", []
        for _ in range(chance.randint(1, 6)):
            text += "".join(chance.choices(FILLER, k=chance.randint(0, 3)))
            mention, spans = chance.choice(PHI)
            entities += [{"start": len(text) + a, "end": len(text) + b, "type": kind} for a, b, kind in spans]
            text += mention + "，"
        yield {"text": text, "entities": entities}
