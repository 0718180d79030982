import random

import pytest

import bingli
from tests.support.files import write_jsonl
from tests.support.models import write_bert
from tests.support.prose import COMMON_CHARACTERS

QUESTIONS, ANSWERS = COMMON_CHARACTERS[:30], COMMON_CHARACTERS[30:60]


def question_and_answer(rng):
    """Return two texts on two topics. They have no character in common, so only training can match them."""
    topics = rng.sample(range(len(QUESTIONS)), 2)
    return ["".join(alphabet[rng.choice(topics)] for _ in range(10)) for alphabet in (QUESTIONS, ANSWERS)]


@pytest.fixture(scope="package")
def clinic(tmp_path_factory):
    """A folder with a corpus/ of questions and answers, an untrained base/ model, and other pairs in pairs.tsv."""
    folder, rng = tmp_path_factory.mktemp("clinic"), random.Random(0)
    notes = [{"patient_id": f"p{number}", "text": "\n".join(question_and_answer(rng))} for number in range(400)]
    bingli.build_corpus([write_jsonl(folder / "notes.jsonl", notes)], folder / "corpus")
    write_bert(folder / "base", "".join(QUESTIONS + ANSWERS), num_hidden_layers=1, max_position_embeddings=32)
    (folder / "pairs.tsv").write_text("".join("\t".join(question_and_answer(rng)) + "\n" for _ in range(60)))
    return folder


@pytest.fixture(scope="package")
def embedder(clinic):
    settings = bingli.EmbedderSettings(max_steps=120, batch_size=16, learning_rate=3e-3, heldout_share=0.1)
    return bingli.train_embedder(clinic / "corpus", clinic / "embedder", clinic / "base", settings)
