import pytest

from tests.support.files import write_jsonl
from tests.support.labelled import made_up


@pytest.fixture(scope="session")
def labelled(tmp_path_factory):
    """The paths of a training file and a dev file that a tiny model learns in a second."""
    folder = tmp_path_factory.mktemp("labelled")
    train = write_jsonl(folder / "train.jsonl", made_up(0, 120))
    dev = write_jsonl(folder / "dev.jsonl", made_up(1, 20))
    return train, dev
