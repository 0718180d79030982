"""Read the tasks of Label Studio: {"data": {"text": ...}, "annotations": [{"result": [{"value": {...}}]}]}."""

import re
from typing import Any

from runkit.errors import UserError
from runkit.progress import warn_once

# Versions before 1.0 say completions.
ANNOTATION_KEYS = ("annotations", "completions")
# What the JSON-MIN export adds to a task's data.
BOOKKEEPING_KEYS = ("annotator", "created_at", "updated_at")

_LINK = re.compile(r"(?:[a-z][a-z0-9+-]*://|/(?:data|storage-data|tasks)/|/?upload/)[^\n]+", re.IGNORECASE)


def is_label_studio_task(record: dict[str, Any]) -> bool:
    """Return whether a record is a Label Studio task."""
    return isinstance(record.get("data"), dict) and any(key in record for key in (*ANNOTATION_KEYS, "predictions"))


def flatten_task(task: dict[str, Any], place: str) -> dict[str, Any]:
    """Return a task's data with its spans under `annotations`. That key is missing if the task is not finished.

    The last annotation that was not skipped is used. A model's predictions are not labels.
    """
    record = {"id": task.get("id")} | task["data"]
    record.pop("annotations", None)
    try:
        for annotation in task.get("annotations") or task.get("completions") or []:
            if not annotation.get("was_cancelled") and not annotation.get("skipped"):
                record["annotations"] = _text_spans(annotation)
    except (AttributeError, TypeError) as error:
        raise UserError(f"{place}: 'annotations' is not in Label Studio's format. Export it again as JSON.") from error
    return record


def _text_spans(annotation: dict[str, Any]) -> list[Any]:
    values = [result.get("value") or {} for result in annotation.get("result") or []]
    if any("hypertextlabels" in value or "paragraphlabels" in value for value in values):
        warn_once("leaving out Label Studio's labels on HTML and on paragraphs; only those of a <Text> tag are read")
    return [value for value in values if "labels" in value]


def check_text_is_not_a_link(text: str, quotes: list[str | None], place: str) -> None:
    """Raise if a task holds the address of its text, as it does in a project with `valueType="url"`."""
    is_link_labelled = bool(quotes) and all(quote and quote in text for quote in quotes)
    if _LINK.fullmatch(text.strip()) and not is_link_labelled:
        raise UserError(
            f"{place}: the task holds a link in place of its text, and bingli does not follow links. Put the text of "
            'the linked file in the task, or import the notes into Label Studio with valueType="text".'
        )
