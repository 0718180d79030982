"""The release report: what was rewritten, kept, withheld and verified. It holds counts and names from the output."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from corpus.readers.fields import describe_fields
from runkit.progress import say, warn

_FORMAT_VERSION = 1
# An export that is keyed by its data has as many fields as records.
_MAX_FIELDS = 500
_OTHER_FIELDS = "(other fields)"
_MAX_FIELDS_ON_SCREEN = 30


@dataclass
class Tally:
    """Counts what the second pass does."""

    num_notes: int = 0
    # For each PHI type, the number of spans by action: "mask", "surrogate", "pseudonym" or "kept".
    spans: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    # For each field, the number of values by outcome: "hidden", "rewritten", "unchanged" or "kept".
    fields: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    withheld: Counter[str] = field(default_factory=Counter)

    def count_span(self, phi_type: str, action: str) -> None:
        self.spans[phi_type][action] += 1

    def count_field(self, name: str, outcome: str) -> None:
        is_listed = name in self.fields or (len(self.fields) < _MAX_FIELDS and _is_printable(name))
        self.fields[name if is_listed else _OTHER_FIELDS][outcome] += 1


def _is_printable(name: str) -> bool:
    """Return whether a field's name is surely not data. In a file without a header, the "names" are a first record."""
    return not name or f"'{name}'" in describe_fields([name])


def report_path(out: Path) -> Path:
    out = out.resolve()
    return out.with_name(f"{out.name}.release.json")


def build_report(tally: Tally, files: dict[str, Any], kept: dict[str, Any], verified: dict[str, Any]) -> dict[str, Any]:
    """Return the content of `OUT.release.json`. docs/release.md describes it."""
    return {
        "format_version": _FORMAT_VERSION,
        "files": files,
        "notes": tally.num_notes,
        "spans": dict(sorted(tally.spans.items())),
        "fields": tally.fields,
        "withheld": dict(tally.withheld.most_common()),
        "kept_on_request": kept,
        "verified": verified,
    }


def print_summary(report: dict[str, Any], path: Path) -> None:
    actions = sum(report["spans"].values(), Counter[str]())
    files, verified = report["files"], report["verified"]
    say(
        f"redact: {report['notes']:,} notes in {files['rewritten']:,} file(s); {actions['mask']:,} spans masked, "
        f"{actions['surrogate'] + actions['pseudonym']:,} replaced, {actions['kept']:,} kept"
    )
    if files["renamed"]:
        say(f"redact: {files['renamed']:,} file(s) got a new path, because the old one held PHI")
    fields = report["fields"]
    if hidden := [name for name, outcomes in fields.items() if outcomes["hidden"]]:
        say(f"redact: fields hidden whole: {_list_fields(hidden)}. --keep-field NAME keeps one.")
    if unchanged := [name for name, outcomes in fields.items() if set(outcomes) == {"unchanged"}]:
        say(f"redact: fields in which nothing was found: {_list_fields(unchanged)}. --also-field NAME hides one.")
    if kept := [name for name, outcomes in fields.items() if outcomes["kept"]]:
        warn(f"these fields were copied unchecked, on request: {_list_fields(kept)}")
    if report["withheld"]:
        counts = ", ".join(f"{what} ({count:,})" for what, count in report["withheld"].items())
        warn(f"withheld, because they cannot be checked: {counts}")
    if verified["pictures_not_checked"]:
        warn(
            f"{verified['pictures_not_checked']:,} picture(s) were copied unchecked, on request. Look at each of them."
        )
    say(
        f"redact: verified that the output has none of {verified['identifiers']:,} hidden identifiers, and no other "
        f"mobile number, ID number or e-mail address. The report is {path}"
    )


def _list_fields(names: list[str]) -> str:
    listed = ", ".join(f"'{name}'" for name in names[:_MAX_FIELDS_ON_SCREEN])
    return listed + (" and more" if len(names) > _MAX_FIELDS_ON_SCREEN else "")
