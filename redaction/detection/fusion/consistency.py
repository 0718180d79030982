"""A name or a number found once with confidence is hidden everywhere in that patient's notes."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from ahocorasick_rs import AhoCorasick, MatchKind

from redaction.detection.detectors.terms import is_whole
from redaction.detection.findings import Decision

VOTER = "consistency"

_CONFIDENT = 0.8
# Shorter ones, such as a bare surname, are everyday words and numbers too.
_SHORTEST = {"PERSON": 2, "HOSPITAL": 4, "LOCATION": 3, "ID": 5, "CONTACT": 5}
_SHORTEST_LATIN = 4


def confident_mentions(folded: str, decisions: Sequence[Decision]) -> dict[str, str]:
    """Their types, by folded mention."""
    mentions = {}
    for each in decisions:
        if each.is_hidden and each.type in _SHORTEST and max(each.votes.values()) >= _CONFIDENT:
            mention = folded[each.start : each.end]
            if len(mention) >= max(_SHORTEST[each.type], _SHORTEST_LATIN * mention.isascii()):
                mentions[mention] = each.type
            if each.type == "PERSON":
                mentions |= dict.fromkeys(re.findall("[A-Z][a-z]{3,}", mention), "PERSON")
    return mentions


def spread(folded: str, decisions: Sequence[Decision], mentions: Mapping[str, str]) -> list[Decision]:
    """A known mention takes the place of what lies inside it, and never cuts into a longer span."""
    owners = {place: each for each in decisions if each.is_hidden for place in range(each.start, each.end)}
    added, replaced = [], set()
    for _, start, end in _matcher(tuple(mentions)).find_matches_as_indexes(folded):
        inside = [owners[place] for place in range(start, end) if place in owners]
        if (
            len(inside) < end - start
            and is_whole(folded, start, end)
            and all(start <= each.start and each.end <= end for each in inside)
        ):
            votes = {name: vote for each in inside for name, vote in each.votes.items()} | {VOTER: _CONFIDENT}
            added.append(Decision(start, end, mentions[folded[start:end]], _CONFIDENT, votes, True))
            replaced |= {each.start for each in inside}
    kept = (each for each in decisions if not (each.is_hidden and each.start in replaced))
    return sorted([*kept, *added], key=lambda each: each[:2])


@lru_cache(maxsize=64)
def _matcher(mentions: tuple[str, ...]) -> AhoCorasick:
    return AhoCorasick(mentions, matchkind=MatchKind.LeftmostLongest)
