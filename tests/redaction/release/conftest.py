import pytest


@pytest.fixture
def redact(cli, tmp_path, key_file, replacer):
    """Redact a file with this name and content, and return the new content. The pseudonym of p1 is shown as NEW."""

    def run(name, content, *flags, encoding="utf-8"):
        source, out = tmp_path / name, tmp_path / "out" / name
        source.write_bytes(content.encode(encoding))
        result = cli("redact", source, "--out", out, "--key-file", key_file, "--overwrite", *flags)
        assert result.code == 0, result.err
        return out.read_bytes().decode(encoding).replace(replacer.anonymizer.pseudonym("p1"), "NEW")

    return run
