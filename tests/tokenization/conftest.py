import pytest

from tokenization.vocabulary import load_patched_tokenizer


@pytest.fixture(scope="session")
def tokenizer(bert):
    return load_patched_tokenizer(bert)
