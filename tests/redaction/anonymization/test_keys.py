import pytest

from redaction.anonymization.keys import SecretKey
from runkit.errors import UserError


def test_every_generated_key_is_different(tmp_path):
    keys = [SecretKey(None), SecretKey(None), SecretKey(tmp_path / "a"), SecretKey(tmp_path / "b")]
    assert len({key.digest("text") for key in keys}) == len(keys)


@pytest.mark.parametrize(("content", "message"), [(" \n", "is empty"), ("bingli-key-2:abcdef", "newer format")])
def test_an_unusable_key_file_is_refused_and_left_unchanged(tmp_path, content, message):
    path = tmp_path / "key"
    path.write_text(content)
    with pytest.raises(UserError, match=message):
        SecretKey(path)
    assert path.read_text() == content
