"""Random text that repeats nothing by chance."""

COMMON = [bytes([lead, trail]).decode("gb2312") for lead in range(0xB0, 0xD7) for trail in range(0xA1, 0xFF)]


def prose(chance, sentences, length=24):
    return "".join("".join(chance.choices(COMMON, k=length)) + "。" for _ in range(sentences))


def edited(chance, text, edits):
    characters = list(text)
    for place in chance.sample(range(len(text)), edits):
        characters[place] = "〇"
    return "".join(characters)


def similarity(first, second):
    first, second = ({text[start : start + 5] for start in range(len(text) - 4)} for text in (first, second))
    return len(first & second) / len(first | second)
