"""Tiny local models and made-up notes. No test can reach the network."""

import os
import shutil

os.environ["HF_HUB_OFFLINE"] = "1"
# The tests give the same results on every machine. Those of bf16 ask for it, and `make test-gpu` uses the GPUs.
if not os.environ.get("BINGLI_TEST_GPUS"):
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    os.environ["BINGLI_PRECISION"] = "fp32"

import pytest
from hypothesis import settings

import bingli
from bingli.cli import main
from corpus.synthetic.exports import write_hospitals
from tests.support.files import Result
from tests.support.models import write_bert

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def hospitals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hospitals")
    write_hospitals(folder, unlabelled=12, training=30, testing=5)
    return folder


@pytest.fixture(scope="session")
def bert(tmp_path_factory, hospitals):
    text = "".join(path.read_text("utf-8") for path in hospitals.glob("*.jsonl"))
    return write_bert(tmp_path_factory.mktemp("bert"), text + "张三王芳干扰素型参加高血压")


@pytest.fixture(scope="session")
def corpus_folder(tmp_path_factory, hospitals):
    return bingli.build_corpus([hospitals / "lakeside-export.csv"], tmp_path_factory.mktemp("corpus"))


@pytest.fixture(scope="session")
def tokens(tmp_path_factory, corpus_folder, bert):
    settings = bingli.TokenizeSettings(max_length=64)
    return bingli.tokenize_corpus(corpus_folder, tmp_path_factory.mktemp("tokens"), bert, settings)


@pytest.fixture
def cli(capfd):
    """Run a command in this process."""

    def run(*arguments):
        capfd.readouterr()
        try:
            main([str(argument) for argument in arguments])
            code = 0
        except SystemExit as stop:
            code = stop.code
        return Result(code, *capfd.readouterr())

    return run


@pytest.fixture
def home(tmp_path, hospitals, monkeypatch):
    """A working folder laid out as the shipped recipes expect."""
    for folder in ("notes", "labels"):
        (tmp_path / folder).mkdir()
    shutil.copy(hospitals / "lakeside-export.csv", tmp_path / "notes")
    for part in ("train", "dev", "test"):
        shutil.copy(hospitals / f"lakeside-{part}.jsonl", tmp_path / "labels" / f"{part}.jsonl")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def key_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("key") / "key"
    path.write_text("a secret that only these tests use")
    return path


@pytest.fixture(scope="session")
def masker():
    return bingli.Deidentifier.load()


@pytest.fixture(scope="session")
def replacer(key_file):
    return bingli.Deidentifier.load(
        settings=bingli.RewriteSettings(mode="surrogate", key_file=key_file, shift_ages=True)
    )


@pytest.fixture(scope="session")
def fitted(tmp_path_factory, hospitals, bert):
    settings = bingli.FitSettings(model=str(bert), generated=2_000, epochs=1, precision="fp32")
    out = tmp_path_factory.mktemp("fitted")
    return bingli.fit(out, hospitals / "lakeside-train.jsonl", hospitals / "lakeside-dev.jsonl", settings)
