import shutil

import pytest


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
