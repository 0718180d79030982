"""Adjust the boundaries of hidden spans with rules: split lists, extend, trim, and merge neighbours.

All text in this module is folded (half-width and Simplified).
"""

import re
from collections.abc import Iterator, Sequence

from corpus.characters import HAN
from corpus.folding import HAS_HAN
from redaction.detection.detectors.terms import WORDS_AND_NUMBERS, splits_run
from redaction.detection.findings import CERTAIN, Decision
from redaction.detection.fusion.segments import merge_decisions

# Splitting: what separates two mentions of one type, as in 3月1日至3月5日 (a date range).
_LIST_SEPARATORS = {"DATE": re.compile(" ?[至到~、] ?"), "PERSON": re.compile(" ?[、/] ?"), "ID": re.compile("、")}

# Extending: a span never ends inside a run of these characters. Other types use `WORDS_AND_NUMBERS`.
_CHARACTER_CLASSES = {"DATE": (str.isdigit,), "AGE": (str.isdigit,), "ID": (str.isalnum,)}
_MAX_EXTENSION = 24
_AGE_UNIT = re.compile("[多余]?周?岁")
_HOSPITAL_SUFFIX = re.compile("医院|卫生[院所室]|门诊部|诊所|院区|保健院|中心")
_HOSPITAL_BRANCH = re.compile(r"(?![及和与或])\w{1,3}?(?:院区|分院)")
_ADDRESS_UNIT = re.compile(r"(?<=\d)(?:号楼|单元|[号栋幢室楼组])")
_REST_OF_SHORT_DATE = re.compile(r"(?<=\d)/\d\d?(?![\d/])")
_AREA_CODE_WITHOUT_BRACKET = re.compile(r"\d{2,4}\) ?\d")

# Trimming.
_PUNCTUATION = ' \r\n,;:、。!?"“”/~-【】[]|'
_TITLE_BEFORE_NAME = re.compile(r"(?:(?:Dr|Mrs?|Ms|Miss|Prof)(?:\. ?| )|(?:VS|R[1-5]) )(?=\w)")
_TITLE_AFTER_NAME = re.compile(
    r"(?<=.)(?:副?主任|主治|住院)?(?:医师|医生|主任|教授|护士长?|护理师|先生|女士|小姐)\Z|'s\Z|,? M\.?D\.?\Z"
)
_FORMS_OF_ADDRESS = ("小姐", "先生", "女士", "老板", "老师", "经理", "主任", "医生", "医师", "护士", "阿姨")
# A character after a day or a month that cannot be part of a date, or 左右 ("about").
_DATE_OVERRUN = re.compile(r"(?:(?<=\d[日号])[^\W\d晚晨夜早午]|(?<=\d月)[^\W\d初底末中份间]|左右)\Z")
_LABEL_BEFORE_ID = re.compile(r"N[Oo](?:\. ?| )(?=\w)")
_SEX_AFTER_AGE = re.compile(r"(?<=\d)[MF]\Z")
_REMARK_AFTER_NUMBER = re.compile(rf"(?<=\d)\([{HAN}]+\Z")
_SHORT_NUMBER = re.compile(r"\d{1,4}(?!\d)")
_MEASUREMENT_UNIT = re.compile(r" ?(?:%|(?:[kmμu]?g|[cm]m|m[lL]|mmHg|mmH2O|mmol|min)(?![A-Za-z]))")

# Merging.
_ENDS_IN_DAY = re.compile(r"(?:[日号]|[-/.]\d\d?|\d{4})\Z")
_CLOCK_TIME = re.compile(r"(?:[上中下]午|凌晨|晚上?)?\d\d?[:时点]")
_PHONE_EXTENSION_CUE = re.compile(" ?(?:转|#|分机|ext\\.?|x) ?\\Z")
_LATIN_NAME_PART = re.compile("[A-Z][A-Za-z-]+")
_WEEKDAY = re.compile(r"(?:mon|tues?|wed|wednes|thu|thurs?|fri|sat|satur|sun)(?:day)?\b", re.IGNORECASE)
_CONJUNCTIONS = "和与及或兼后的是当做"
_MERGED_WHEN_ADJACENT = ("LOCATION", "PROFESSION", "AGE")


def adjust_boundaries(text: str, decisions: Sequence[Decision]) -> list[Decision]:
    """Return the decisions, sorted, with the hidden ones adjusted. Those may then overlap the others."""
    hidden: list[Decision] = []
    for decision in _adjust_separately(text, decisions):
        while hidden and (merged := _merge_if_one_mention(text, hidden[-1], decision)):
            hidden.pop()
            decision = merged
        hidden.append(decision)
    not_hidden = [decision for decision in decisions if not decision.is_hidden]
    return sorted([*hidden, *not_hidden], key=lambda decision: (decision.start, decision.end))


def _adjust_separately(text: str, decisions: Sequence[Decision]) -> Iterator[Decision]:
    for decision in decisions:
        if not decision.is_hidden:
            continue
        for part in _split_list(text, decision):
            adjusted = _trim(text, _extend(text, part))
            if adjusted and not _is_measurement(text, adjusted):
                yield adjusted


def _split_list(text: str, decision: Decision) -> Iterator[Decision]:
    start = decision.start
    if decision.type in _LIST_SEPARATORS:
        for separator in _LIST_SEPARATORS[decision.type].finditer(text, decision.start, decision.end):
            yield decision._replace(start=start, end=separator.start())
            start = separator.end()
    yield decision._replace(start=start)


def _extend(text: str, decision: Decision) -> Decision:
    """Extend a span to whole words and numbers, and over what belongs to it: an age's unit, an area code's bracket."""
    start, end = decision.start, decision.end
    character_classes = _CHARACTER_CLASSES.get(decision.type, WORDS_AND_NUMBERS)
    while start < end and decision.start - start < _MAX_EXTENSION and splits_run(text, start, character_classes):
        start -= 1
    while start < end and end - decision.end < _MAX_EXTENSION and splits_run(text, end, character_classes):
        end += 1
    if decision.type == "AGE" and (unit := _AGE_UNIT.match(text, end)):
        end = unit.end()
    if decision.type == "LOCATION" and (unit := _ADDRESS_UNIT.match(text, end)):
        end = unit.end()
    if decision.type == "DATE" and end - start <= 2 and (rest := _REST_OF_SHORT_DATE.match(text, end)):
        end = rest.end()
    if decision.type == "HOSPITAL":
        end = _end_of_hospital_name(text, start, end)
    if text[start - 1 : start] == "(" and _AREA_CODE_WITHOUT_BRACKET.match(text[start:end]):
        start -= 1
    return decision._replace(start=start, end=end)


def _end_of_hospital_name(text: str, start: int, end: int) -> int:
    """Move `end` past a suffix such as 医院 ("hospital") that the span cuts or lacks, and past a branch's name."""
    for suffix in _HOSPITAL_SUFFIX.finditer(text, max(end - 2, start), end + 3):
        has_suffix = _HOSPITAL_SUFFIX.search(text, max(end - 3, start), end)
        cuts_suffix = suffix.start() < end < suffix.end()
        if cuts_suffix or (suffix.start() == end and not has_suffix):
            end = suffix.end()
    if text.endswith("医院", start, end) and (branch := _HOSPITAL_BRANCH.match(text, end)):
        end = branch.end()
    return end


def _trim(text: str, decision: Decision) -> Decision | None:
    """Remove punctuation, unpaired brackets and titles from both ends. Return None if nothing is left."""
    start = _trimmed_start(text, decision)
    mention = text[start : decision.end]
    unpaired_bracket = "" if "(" in mention else ")"
    mention = mention.rstrip(_PUNCTUATION + "(" + unpaired_bracket)
    if decision.type == "PERSON":
        mention = _TITLE_AFTER_NAME.sub("", mention).rstrip()
        # The span may have taken the first character of a title, as in 王先 from 王先生 ("Mr Wang").
        if len(mention) > 1 and text.startswith(_FORMS_OF_ADDRESS, start + len(mention) - 1):
            mention = mention[:-1]
    elif decision.type == "DATE":
        mention = _DATE_OVERRUN.sub("", mention.rstrip("."))
    elif decision.type == "ID":
        mention = mention.rstrip(".号")
    elif decision.type == "CONTACT":
        mention = _REMARK_AFTER_NUMBER.sub("", mention.rstrip("."))
    elif decision.type == "AGE":
        mention = _SEX_AFTER_AGE.sub("", mention.rstrip("."))
    return decision._replace(start=start, end=start + len(mention)) if mention else None


def _trimmed_start(text: str, decision: Decision) -> int:
    mention = text[decision.start : decision.end]
    unpaired_bracket = "" if ")" in mention else "("
    start = decision.end - len(mention.lstrip(_PUNCTUATION + ").'" + unpaired_bracket))
    if decision.type == "PERSON" and (title := _TITLE_BEFORE_NAME.match(text, start, decision.end)):
        return title.end()
    if decision.type == "ID" and (label := _LABEL_BEFORE_ID.match(text, start, decision.end)):
        return label.end()
    return start


def _is_measurement(text: str, decision: Decision) -> bool:
    """Return whether the span is a short number with a unit, such as 68kg or the 68 of it."""
    number = _SHORT_NUMBER.match(text, decision.start, decision.end)
    unit = _MEASUREMENT_UNIT.match(text, number.end()) if number else None
    if not number or not unit or decision.confidence >= CERTAIN:
        return False
    # An ID may end in a letter that is also a unit.
    return decision.end == number.end() or (decision.end == unit.end() and decision.type in ("AGE", "DATE"))


def _merge_if_one_mention(text: str, left: Decision, right: Decision) -> Decision | None:
    if right.start < left.end:
        return merge_decisions(left, right)
    types = (left.type, right.type)
    if left.end == right.start and types == ("LOCATION", "HOSPITAL"):
        return merge_decisions(left, right)._replace(type="HOSPITAL")
    if left.type == right.type and _is_one_mention(text, left, right):
        return merge_decisions(left, right)
    return None


def _is_one_mention(text: str, left: Decision, right: Decision) -> bool:
    """Return whether two neighbouring spans of the same type belong together."""
    gap = text[left.end : right.start]
    if left.type == "DATE" and gap in (" ", ", ") and _WEEKDAY.fullmatch(text, left.start, left.end):
        return not _WEEKDAY.match(text, right.start, right.end)
    if left.type == "DATE":  # A day and its clock time.
        is_close = len(gap) < 3 and not gap.strip(" T")
        ends_in_day = _ENDS_IN_DAY.search(text, left.start, left.end)
        return bool(is_close and ends_in_day and _CLOCK_TIME.match(text, right.start, right.end))
    if left.type == "CONTACT":  # A phone number and its extension.
        is_short = len(gap) < 7 and right.end - right.start < 7
        return bool(is_short and _PHONE_EXTENSION_CUE.search(text, left.end - 2, right.start))
    if left.type == "PERSON":
        if gap == ", ":  # "Smith, John"
            return all(_LATIN_NAME_PART.fullmatch(text, part.start, part.end) for part in (left, right))
        return not gap and right.end - left.start <= 3  # The two parts of one Chinese name.
    if left.type == "AGE" and gap in (" ", "-"):  # "fifty one"
        return text[left.start : left.end].lower().endswith("ty") and text[right.start].isalpha()
    if left.type == "PROFESSION" and len(gap) == 1:  # A tagger may skip one character inside a long job title.
        return bool(HAS_HAN.match(gap)) and gap not in _CONJUNCTIONS
    return not gap and left.type in _MERGED_WHEN_ADJACENT
