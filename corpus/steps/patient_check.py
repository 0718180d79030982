"""Warn when `--exclude` cannot keep a patient's other notes out, because ids are missing or do not match."""

import re
import unicodedata
from collections import Counter

from corpus.steps.workspace import Workspace
from runkit.progress import warn

_CONSEQUENCE = "so other notes of the excluded patients may be in the corpus"
# The same id in two exports may differ in a prefix such as Patient/ or ZY, in leading zeros, or in a final ".0".
_NUMBERED_ID = re.compile(r"\D*+0*(\d+)(?:\.0+)?")


def check_patient_exclusion(workspace: Workspace) -> None:
    """Compare the patient ids of the notes with those of the excluded sets, and warn of each gap."""
    excluded_ids = Counter(workspace.load_patient_ids("benchmark"))
    num_excluded_notes = excluded_ids.total()
    if num_unknown := excluded_ids.pop(None, 0):
        warn(
            f"{num_unknown:,} of {num_excluded_notes:,} excluded notes have no patient id, {_CONSEQUENCE}. "
            "Give them a patient_id, or name their field with --patient-field."
        )
    if not excluded_ids:
        return

    excluded_by_loose_id = {_loose_id(patient_id): patient_id for patient_id in filter(None, excluded_ids)}
    found, found_loosely = set[str](), set[str]()
    num_notes = num_without_id = 0
    for shard in workspace.new_shards:
        patient_ids = workspace.load_patient_ids("metadata", shard)
        num_notes += len(patient_ids)
        num_without_id += patient_ids.count(None)
        for patient_id in filter(None, set(patient_ids)):
            if patient_id in excluded_ids:
                found.add(patient_id)
            elif look_alike := excluded_by_loose_id.get(_loose_id(patient_id)):
                found_loosely.add(look_alike)

    if num_without_id:
        warn(
            f"{num_without_id:,} of {num_notes:,} notes have no patient id, {_CONSEQUENCE}. "
            "Name the field with --patient-field, or export the notes with one."
        )
    if num_unmatched := len(found_loosely - found):
        warn(
            f"{num_unmatched:,} excluded patient id(s) differ from an id in the notes only in leading zeros, "
            f"letter case or a prefix. Ids must be equal, {_CONSEQUENCE}. Write them in the same way."
        )
    # In an update, it is usual that the excluded patients have no new note.
    elif not found and num_without_id < num_notes and not workspace.earlier_parts:
        warn(
            "no patient id of the excluded sets is in the notes. If the two use different kinds of id, other notes of "
            "the excluded patients may be in the corpus. Check --patient-field."
        )


def _loose_id(patient_id: str) -> str:
    folded = unicodedata.normalize("NFKC", patient_id).casefold()
    number = _NUMBERED_ID.fullmatch(folded)
    return number[1] if number else folded
