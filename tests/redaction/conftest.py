import pytest

import bingli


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
    return bingli.Deidentifier.load(settings=bingli.RewriteSettings(mode="surrogate", key_file=key_file))


@pytest.fixture(scope="session")
def fitted(tmp_path_factory, hospitals, bert):
    settings = bingli.FitSettings(model=str(bert), generated=2_000, epochs=1, precision="fp32")
    out = tmp_path_factory.mktemp("fitted")
    return bingli.fit(out, hospitals / "lakeside-train.jsonl", hospitals / "lakeside-dev.jsonl", settings)
