import pytest

from tokenization.vocabulary import load_mended_tokenizer


@pytest.fixture(scope="session")
def tokenizer(bert):
    return load_mended_tokenizer(bert)
