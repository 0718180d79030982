"""De-identify FHIR R4 resources.

The result is built from an allow-list of elements, so an element that is not named there never reaches the output.
"""

import json
import re
from dataclasses import dataclass

from redaction.release.editing import Editor, Text
from redaction.release.fhir.clinical import CLEANERS
from redaction.release.fhir.datatypes import ABSENT, DataTypeCleaner, UnsupportedResourceError, clean_elements, one_of
from redaction.release.fhir.people import Json, PeopleIndex
from runkit.errors import UserError

# Stands in for a withheld resource where a file must have some value.
WITHHELD_RESOURCE = {"resourceType": "OperationOutcome", "issue": [{"severity": "warning", "code": "suppressed"}]}

_BUNDLE_TYPE = one_of(
    "document message transaction transaction-response batch batch-response history searchset collection"
)
_METHOD = one_of("GET HEAD POST PUT DELETE PATCH")
_TYPE_NAME = re.compile("(?:[A-Z][a-z]+){1,5}")
_STATUS_CODE = re.compile(r"[1-5]\d\d")


def deidentify_resource(resource: Json, editor: Editor, source: str, file: Text, is_strict: bool = False) -> Json:
    """Return a de-identified copy of a resource, which is empty if the whole resource is withheld.

    `source` names it in error messages, which never quote it. `file` describes the file or request that holds it.

    Raises:
        UnsupportedResourceError: With `is_strict`, if the resource itself, or its attachment, would be withheld.
        UserError: If the resource is malformed.
    """
    try:
        return _ResourceCleaner(editor, PeopleIndex(resource, file), source).clean(resource, is_strict)
    except (AttributeError, TypeError, LookupError, ValueError, RecursionError) as error:
        raise UserError(f"{source}: the resource does not have a valid FHIR structure. Correct it.") from error


@dataclass(frozen=True)
class _ResourceCleaner:
    editor: Editor
    people: PeopleIndex
    source: str

    def clean(self, resource: Json, is_strict: bool = False, container: Text | None = None) -> Json:
        resource_type = resource["resourceType"]
        # Each resource has its own record, because the resources of a Bundle may be about different patients.
        record = container or self.people.record(resource, self.source)
        self.people.learn(resource, record, self.editor)
        if (resource_type != "Bundle" and resource_type not in CLEANERS) or _has_modifier(resource):
            if is_strict or not _TYPE_NAME.fullmatch(resource_type):
                raise UnsupportedResourceError(
                    f"{self.source}: only Bundle, {', '.join(CLEANERS)} resources without modifier extensions can be "
                    "de-identified. Remove the others."
                )
            self.editor.withhold("FHIR resources")
            return {}

        cleaner = DataTypeCleaner(self.editor, record, is_strict and resource_type == "DocumentReference")
        cleaned = {"resourceType": resource_type}
        cleaned |= clean_elements(resource, id=cleaner.clean_id, identifier=cleaner.clean_identifier)
        if resource_type == "Bundle":
            return cleaned | self._clean_bundle(resource, cleaner, cleaned)
        contained = clean_elements(resource, contained=lambda inner: self.clean(inner, container=record))
        cleaned |= CLEANERS[resource_type](resource, cleaner)
        return cleaned | _referenced_only(contained.get("contained", []), cleaned)

    def _clean_bundle(self, bundle: Json, cleaner: DataTypeCleaner, identity: Json) -> Json:
        bundle_type = _BUNDLE_TYPE(bundle["type"])

        def clean_entry(entry: Json) -> Json:
            cleaned = clean_elements(entry, fullUrl=cleaner.clean_full_url, resource=self.clean)
            if entry.get("resource") and "resource" not in cleaned:
                return {}
            if request := entry.get("request"):
                # The URL is TYPE/ID, or TYPE with an optional query, which may hold PHI.
                has_id = "/" in request["url"].partition("?")[0]
                url = (cleaner.clean_url(request["url"]) if has_id else None) or cleaned.get("resource", {}).get(
                    "resourceType"
                )
                if not url:
                    self.editor.withhold("FHIR resources")
                    return {}
                cleaned["request"] = {"method": _METHOD(request["method"]), "url": url}
            if bundle_type == "history" or bundle_type.endswith("response"):
                status = _STATUS_CODE.match(entry.get("response", {}).get("status", ""))
                cleaned["response"] = {"status": status[0] if status else "200"}
            return cleaned

        # The MessageHeader that a message must start with is withheld.
        cleaned: Json = {"type": "collection" if bundle_type == "message" else bundle_type}
        cleaned |= clean_elements(bundle, timestamp=cleaner.clean_date, entry=clean_entry)
        if bundle_type == "document":
            # A document must have a time, and an identifier with a system.
            value = identity.get("identifier", {}).get("value") or cleaner.clean_id(json.dumps(bundle))
            cleaned["identifier"] = {"system": "http://example.org/fhir/documents", "value": value}
            cleaned |= {} if "timestamp" in cleaned else {"_timestamp": ABSENT}
        return cleaned


def _has_modifier(value: object) -> bool:
    """Return whether an extension changes the meaning of the resource, or of a part of it."""
    if isinstance(value, list):
        return any(map(_has_modifier, value))
    if not isinstance(value, dict):
        return False
    parts = (item for key, item in value.items() if key not in ("resource", "contained"))
    return bool(value.get("modifierExtension")) or any(map(_has_modifier, parts))


def _referenced_only(contained: list[Json], container: Json) -> Json:
    """Return the `contained` element, without the resources that nothing refers to any more. FHIR forbids those."""
    references = json.dumps([container, contained])
    referenced = [resource for resource in contained if f'"#{resource.get("id")}"' in references]
    return {"contained": referenced} if referenced else {}
