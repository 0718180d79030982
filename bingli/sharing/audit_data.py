"""Sample the patients that an audit tests, from each corpus that the model or an ancestor was trained on."""

from collections.abc import Iterator
from dataclasses import dataclass

from bingli.sharing.audit_inputs import AuditedCorpus, AuditInputs
from bingli.sharing.canaries import CANARY_SOURCE, Canary, read_canaries
from bingli.sharing.settings import AuditSettings
from corpus.document import Document, group_hash
from corpus.sampling import Patients, PatientSampler
from pretrain.history import History
from runkit.errors import UserError


@dataclass(frozen=True)
class CorpusSample:
    """The patients to test in one corpus. Their notes hold the real identifiers, even after training on surrogates."""

    corpus: AuditedCorpus
    seen: Patients  # trained on by one of the model's runs
    unseen: Patients  # by none
    # A canary that was held out has 0 repeats here, because the model never saw it.
    canaries: list[Canary]


def sample_corpora(inputs: AuditInputs, settings: AuditSettings) -> list[CorpusSample]:
    """Return a sample of each cohort of training patients, starting with the run's own.

    They are kept apart, so that a large cohort cannot hide that a small one was memorised.
    """
    corpora = [inputs.run.corpus, *inputs.other_corpora]
    trained = set(inputs.history.patients.trained.tolist())
    # One patient has several hashes if only some of the corpora were de-identified, or with different keys.
    trained_real_patients = set()
    if len(corpora) > 1 and any(corpus.is_deidentified for corpus in corpora):
        for corpus in corpora:
            trained_real_patients |= {_hash(note) for note, patient in _notes_with_hashes(corpus) if patient in trained}

    samples = [
        _sample_corpus(corpus, cohort, trained, trained_real_patients, settings)
        for corpus in corpora
        for cohort in _cohorts_of(corpus, inputs.history)
    ]
    own, *others = samples
    if not others and not (own.seen and own.unseen):
        raise UserError(
            "The audit needs real patients both in the training text and held out from it. "
            "Pretrain on the notes of more patients, or with another --heldout-share."
        )
    return samples


def _cohorts_of(corpus: AuditedCorpus, history: History) -> list[set[int]]:
    """Return the patients that each run trained on, the latest first, and then any who were only replayed."""
    cohorts = [cohort for cohort in history.cohorts if cohort.corpus_fingerprint == corpus.training.fingerprint]
    of_runs = [set(cohort.patients.tolist()) for cohort in reversed(cohorts) if not cohort.is_replayed]
    replayed = {patient for cohort in cohorts if cohort.is_replayed for patient in cohort.patients.tolist()}
    only_replayed = replayed.difference(*of_runs)
    return [*of_runs, only_replayed] if only_replayed else of_runs


def _sample_corpus(
    corpus: AuditedCorpus, cohort: set[int], trained: set[int], trained_real_patients: set[int], settings: AuditSettings
) -> CorpusSample:
    seen = PatientSampler(settings.patients, settings.characters)
    unseen = PatientSampler(settings.patients, settings.characters)
    trained_canary_ids = set()
    for note, patient_hash in _notes_with_hashes(corpus):
        if note.source == CANARY_SOURCE:
            if patient_hash in trained:
                trained_canary_ids.add(note.id)
        elif patient_hash in cohort:
            seen.add(patient_hash, note)
        elif patient_hash not in trained and _hash(note) not in trained_real_patients:
            unseen.add(patient_hash, note)
    canaries = [
        Canary(note, repeats if note.id in trained_canary_ids else 0)
        for note, repeats in read_canaries(corpus.original.folder)
    ]
    return CorpusSample(corpus, seen.patients(), unseen.patients(), canaries)


def _notes_with_hashes(corpus: AuditedCorpus) -> Iterator[tuple[Document, int]]:
    """Yield each real note, with the hash of its patient in the training text, where the id may be a pseudonym."""
    for note, training_note in zip(corpus.original, corpus.training, strict=True):
        yield note, _hash(training_note)


def _hash(note: Document) -> int:
    return group_hash(note.patient_id, note.text)
