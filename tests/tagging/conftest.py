import pytest

from tests.support.files import write_jsonl
from tests.support.labelled import made_up


@pytest.fixture(scope="session")
def labelled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")
    return write_jsonl(folder / "train.jsonl", made_up(0, 120)), write_jsonl(folder / "dev.jsonl", made_up(1, 20))
