"""Letter case of surrogate words."""


def match_case(word: str, original: str) -> str:
    """Return `word` in upper or lower case if all of `original` is, and unchanged otherwise."""
    if original.isupper():
        return word.upper()
    if original.islower():
        return word.lower()
    return word
