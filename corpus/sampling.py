"""Sample whole patients from a corpus."""

import heapq
from dataclasses import replace

from corpus.document import Document

# The notes of each patient.
Patients = list[list[Document]]


class PatientSampler:
    """A uniform sample of patients from a stream of notes, in bounded memory.

    It keeps the patients with the largest hashes, and the first `max_characters` of each one's text.
    """

    def __init__(self, max_patients: int, max_characters: int) -> None:
        self._max_patients = max_patients
        self._max_characters = max_characters
        self._notes_by_patient: dict[int, list[Document]] = {}
        self._hash_heap: list[int] = []

    def add(self, patient_hash: int, note: Document) -> None:
        if patient_hash not in self._notes_by_patient:
            self._notes_by_patient[patient_hash] = []
            heapq.heappush(self._hash_heap, patient_hash)
        kept_notes = self._notes_by_patient[patient_hash]
        characters_left = self._max_characters - sum(len(kept.text) for kept in kept_notes)
        if characters_left > 0:
            kept_notes.append(replace(note, text=note.text[:characters_left]))
        if len(self._hash_heap) > self._max_patients:
            del self._notes_by_patient[heapq.heappop(self._hash_heap)]

    def patients(self) -> Patients:
        return list(self._notes_by_patient.values())
