"""An identifier at any string of a file is hidden, wherever that format keeps the string."""

import pytest

import bingli
from tests.redaction.release.rich_files import CLINICAL, FORMATS, Planter, all_text


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", FORMATS)
def test_no_planted_identifier_survives(tmp_path, key_file, name, seed):
    build, open_file = FORMATS[name]
    planter = Planter(seed)
    (tmp_path / name).write_bytes(planted := build(planter))
    before = all_text(planted)
    assert sum(identifier in before for identifier in planter.planted) > 0.9 * len(planter.planted)
    settings = bingli.RedactSettings(mode="surrogate" if seed == 2 else "mask", key_file=key_file)

    released = bingli.redact([tmp_path / name], tmp_path / "out" / name, settings=settings).read_bytes()

    after = all_text(released)
    assert [identifier for identifier in planter.planted if identifier in after] == []
    assert CLINICAL in after
    open_file(released)
