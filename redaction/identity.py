"""Decide from a field's name whether its value identifies someone."""

from functools import lru_cache

from corpus.readers.field_names import PATIENT_ID_ROLES, is_person_field, metadata_role, phi_field_type


@lru_cache(maxsize=4096)
def identity_type(field: str) -> str | None:
    """Return the PHI type that redaction assumes for a field of this name, or None if the name suggests no PHI."""
    if metadata_role(field) in PATIENT_ID_ROLES:
        return "ID"
    if is_person_field(field):
        return "PERSON"
    return phi_field_type(field)
