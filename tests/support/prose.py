"""Random Chinese text for deduplication tests. Two texts are almost certain to have no passage in common."""

# The common (first-level) characters of GB2312.
COMMON_CHARACTERS = [bytes([lead, trail]).decode("gb2312") for lead in range(0xB0, 0xD7) for trail in range(0xA1, 0xFF)]


def prose(rng, sentences, length=24):
    """Return that many sentences, each of `length` random characters and a full stop."""
    return "".join("".join(rng.choices(COMMON_CHARACTERS, k=length)) + "。" for _ in range(sentences))


def replace_characters(rng, text, count):
    """Return `text` with `count` characters at random positions replaced."""
    characters = list(text)
    for position in rng.sample(range(len(text)), count):
        characters[position] = "〇"
    return "".join(characters)


def reference_jaccard(first, second):
    """Return the Jaccard similarity of character 5-grams, computed with plain sets."""
    first_shingles, second_shingles = _shingles(first), _shingles(second)
    return len(first_shingles & second_shingles) / len(first_shingles | second_shingles)


def _shingles(text):
    return {text[start : start + 5] for start in range(len(text) - 4)}
