"""Settle the exact edges of what is hidden."""

import re
from collections.abc import Iterator, Sequence

from redaction.detection.detectors.terms import WORDS_AND_NUMBERS, runs_on
from redaction.detection.findings import CERTAIN, Decision
from redaction.detection.fusion.segments import joined

_LOOSE = ' \r\n,;:、。!?"“”/~-【】[]|'
_TITLE = re.compile(
    r"(?<=.)(?:副?主任|主治|住院)?(?:医师|医生|主任|教授|护士长?|护理师|先生|女士|小姐)\Z|'s\Z|,? M\.?D\.?\Z"
)
_PREFIX = re.compile(r"(?:(?:Dr|Mrs?|Ms|Miss|Prof)(?:\. ?| )|(?:VS|R[1-5]) )(?=\w)")
_ADDRESSING = ("小姐", "先生", "女士", "老板", "老师", "经理", "主任", "医生", "医师", "护士", "阿姨")
_AGE_UNIT = re.compile("[多余]?周?岁")
_HOSPITAL_KIND = re.compile("医院|卫生[院所室]|门诊部|诊所|院区|保健院|中心")
_BRANCH = re.compile(r"(?![及和与或])\w{1,3}?(?:院区|分院)")
# A day or a month, and a character after it that is no part of a date.
_DATE_OVERRUN = re.compile(r"(?:(?<=\d[日号])[^\W\d晚晨夜早午]|(?<=\d月)[^\W\d初底末中份间]|左右)\Z")
_MEASURE = re.compile(r" ?(?:%|(?:[kmμu]?g|[cm]m|m[lL]|mmHg|mmH2O|mmol)(?![A-Za-z]))")
_EXTENSION = re.compile(" ?(?:转|#|分机|ext\\.?|x) ?\\Z")
_LATIN_WORD = re.compile("[A-Z][A-Za-z-]+")
_CLOCK = re.compile(r"(?:[上中下]午|凌晨|晚上?)?\d\d?[:时点]")
_ENDS_IN_DAY = re.compile(r"(?:[日号]|[-/.]\d\d?|\d{4})\Z")
_BETWEEN_TWO = {"DATE": re.compile(" ?[至到~、] ?"), "PERSON": re.compile(" ?[、/] ?"), "ID": re.compile("、")}
# Which of an edge's neighbours belong to the mention: a number is never cut, and in a name or a code nor is a word.
_RUNS = {"DATE": (str.isdigit,), "AGE": (str.isdigit,), "ID": (str.isalnum,)}
_COMPOUND = ("LOCATION", "PROFESSION", "AGE")
_LONGEST_RUN = 24


def settle(folded: str, decisions: Sequence[Decision]) -> list[Decision]:
    hidden: list[Decision] = []
    for whole in decisions:
        for part in _parts(folded, whole) if whole.is_hidden else ():
            if (each := _trimmed(folded, _widened(folded, part))) and not _is_measurement(folded, each):
                while hidden and (together := _together(folded, hidden[-1], each)):
                    hidden.pop()
                    each = together
                hidden.append(each)
    return sorted([*hidden, *(each for each in decisions if not each.is_hidden)], key=lambda each: each[:2])


def _parts(text: str, decision: Decision) -> Iterator[Decision]:
    start, between = decision.start, _BETWEEN_TWO.get(decision.type)
    for gap in between.finditer(text, start, decision.end) if between else ():
        yield decision._replace(start=start, end=gap.start())
        start = gap.end()
    yield decision._replace(start=start)


def _widened(text: str, decision: Decision) -> Decision:
    start, end, runs = decision.start, decision.end, _RUNS.get(decision.type, WORDS_AND_NUMBERS)
    while start < end and decision.start - start < _LONGEST_RUN and runs_on(text, start, runs):
        start -= 1
    while start < end and end - decision.end < _LONGEST_RUN and runs_on(text, end, runs):
        end += 1
    if decision.type == "AGE" and (unit := _AGE_UNIT.match(text, end)):
        end = unit.end()
    for kind in _HOSPITAL_KIND.finditer(text, max(end - 2, start), end + 3) if decision.type == "HOSPITAL" else ():
        is_whole = _HOSPITAL_KIND.search(text, max(end - 3, start), end)
        end = kind.end() if kind.start() < end < kind.end() or (kind.start() == end and not is_whole) else end
    if decision.type == "HOSPITAL" and text.endswith("医院", start, end) and (branch := _BRANCH.match(text, end)):
        end = branch.end()
    if text[start - 1 : start] == "(" and re.match(r"\d{2,4}\) ?\d", text[start:end]):
        start -= 1
    return decision._replace(start=start, end=end)


def _is_measurement(text: str, decision: Decision) -> bool:
    is_short_number = decision.end - decision.start < 5 and text[decision.start : decision.end].isdigit()
    return is_short_number and decision.confidence < CERTAIN and _MEASURE.match(text, decision.end) is not None


def _trimmed(text: str, decision: Decision) -> Decision | None:
    mention = text[decision.start : decision.end]
    opening = "(" if ")" not in mention else ""
    start = decision.end - len(mention.lstrip(_LOOSE + ").'" + opening))
    if decision.type == "PERSON" and (title := _PREFIX.match(text, start, decision.end)):
        start = title.end()
    mention = text[start : decision.end].rstrip(_LOOSE + "(" + (")" if "(" not in text[start : decision.end] else ""))
    if decision.type == "PERSON":
        mention = _TITLE.sub("", mention).rstrip()
        cuts_title = len(mention) > 1 and text.startswith(_ADDRESSING, start + len(mention) - 1)
        mention = mention[:-1] if cuts_title else mention
    elif decision.type in ("DATE", "ID", "CONTACT", "AGE"):
        mention = mention.rstrip(".号" if decision.type == "ID" else ".")
    if decision.type == "DATE":
        mention = _DATE_OVERRUN.sub("", mention)
    return decision._replace(start=start, end=start + len(mention)) if mention else None


def _together(text: str, left: Decision, right: Decision) -> Decision | None:
    """A date and its clock time are one span, and so are an address, and a hospital with its place."""
    if right.start < left.end:
        return joined(left, right)
    kinds, gap = (left.type, right.type), text[left.end : right.start]
    if kinds == ("DATE", "DATE") and len(gap) < 3 and gap.strip(" T") == "":
        is_day = _ENDS_IN_DAY.search(text, left.start, left.end)
        return joined(left, right) if is_day and _CLOCK.match(text, right.start, right.end) else None
    if not gap and (kinds == ("LOCATION", "HOSPITAL") or (left.type == right.type and left.type in _COMPOUND)):
        return joined(left, right)._replace(type=right.type)
    is_extension = right.end - right.start < 7 and _EXTENSION.search(text, left.end - 2, right.start)
    if kinds == ("CONTACT", "CONTACT") and len(gap) < 7 and is_extension:
        return joined(left, right)
    is_inverted_name = gap == ", " and all(_LATIN_WORD.fullmatch(text, each.start, each.end) for each in (left, right))
    if kinds == ("PERSON", "PERSON") and (is_inverted_name or (not gap and right.end - left.start <= 3)):
        return joined(left, right)
    return None
