"""Decide from a field's name whether its value identifies someone."""

from functools import lru_cache

from corpus.readers.field_names import PATIENT_ID_ROLES, likely_phi_field_type, metadata_role

# Anything longer is text, and not the name of a field.
_MAX_NAME_LENGTH = 60
# An age or a job is PHI, but its value is not worth searching for in a note.
_TYPES_THAT_IDENTIFY_NOBODY = ("AGE", "PROFESSION")


@lru_cache(maxsize=4096)
def field_type(field: str) -> str | None:
    """Return the PHI type that redaction assumes for a field of this name, or None if the name suggests no PHI."""
    if len(field) > _MAX_NAME_LENGTH:
        return None
    if metadata_role(field) in PATIENT_ID_ROLES:
        return "ID"
    return likely_phi_field_type(field)


def identity_type(field: str) -> str | None:
    """Return the PHI type of a field whose value is also to be hidden wherever a note mentions it."""
    phi_type = field_type(field)
    return None if phi_type in _TYPES_THAT_IDENTIFY_NOBODY else phi_type
