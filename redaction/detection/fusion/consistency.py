"""Hide a name or a number in all of a patient's notes once it has been found with confidence in one of them."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from ahocorasick_rs import AhoCorasick, MatchKind

from redaction.detection.detectors.rules import AllowList
from redaction.detection.detectors.terms import is_on_word_boundaries
from redaction.detection.findings import Decision

# The name of this step in a decision's votes.
_VOTER_NAME = "consistency"
_CONFIDENT_VOTE = 0.8
# Shorter mentions, such as a surname alone, are also everyday words and numbers.
_MIN_LENGTH = {"PERSON": 2, "HOSPITAL": 4, "LOCATION": 3, "ID": 5, "CONTACT": 5}
_MIN_ASCII_LENGTH = 4
_LATIN_NAME_PART = re.compile("[A-Z][a-z]{3,}")
_NOTHING_ALLOWED = AllowList([])


def confident_mentions(folded_text: str, decisions: Sequence[Decision]) -> dict[str, str]:
    """Return the type of each mention that should also be hidden elsewhere. A Latin name's words count too."""
    mentions = {}
    for decision in decisions:
        if not decision.is_hidden or decision.type not in _MIN_LENGTH or decision.max_vote < _CONFIDENT_VOTE:
            continue
        mention = folded_text[decision.start : decision.end]
        min_length = _MIN_LENGTH[decision.type]
        if mention.isascii():
            min_length = max(min_length, _MIN_ASCII_LENGTH)
        if len(mention) >= min_length:
            mentions[mention] = decision.type
        if decision.type == "PERSON":
            mentions |= dict.fromkeys(_LATIN_NAME_PART.findall(mention), "PERSON")
    return mentions


def hide_known_mentions(
    folded_text: str, decisions: Sequence[Decision], mentions: Mapping[str, str], allow_list: AllowList | None = None
) -> list[Decision]:
    """Hide every occurrence of `mentions`, except inside a term of `allow_list`, such as "Parkinson disease".

    An occurrence replaces the hidden spans inside it, and never cuts into a longer one.
    """
    is_allowed = (allow_list or _NOTHING_ALLOWED).spans_in(folded_text)
    hidden_at = {
        offset: decision
        for decision in decisions
        if decision.is_hidden
        for offset in range(decision.start, decision.end)
    }
    added = []
    replaced_starts = set()
    for _, start, end in _build_matcher(tuple(mentions)).find_matches_as_indexes(folded_text):
        # One item for each character of the occurrence that is already hidden.
        overlapping = [hidden_at[offset] for offset in range(start, end) if offset in hidden_at]
        is_already_hidden = len(overlapping) == end - start
        if is_already_hidden or is_allowed(start, end) or not is_on_word_boundaries(folded_text, start, end):
            continue
        if any(decision.start < start or decision.end > end for decision in overlapping):
            continue
        votes = {name: vote for decision in overlapping for name, vote in decision.votes.items()}
        votes[_VOTER_NAME] = _CONFIDENT_VOTE
        added.append(Decision(start, end, mentions[folded_text[start:end]], _CONFIDENT_VOTE, votes, is_hidden=True))
        replaced_starts |= {decision.start for decision in overlapping}
    kept = [decision for decision in decisions if not (decision.is_hidden and decision.start in replaced_starts)]
    return sorted([*kept, *added], key=lambda decision: (decision.start, decision.end))


@lru_cache(maxsize=64)
def _build_matcher(mentions: tuple[str, ...]) -> AhoCorasick:
    return AhoCorasick(mentions, matchkind=MatchKind.LeftmostLongest)
