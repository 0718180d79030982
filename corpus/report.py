"""Write the corpus report, as JSON and as an HTML page. Neither holds note text."""

from collections import Counter
from pathlib import Path
from typing import Any

from corpus.steps.workspace import Workspace
from corpus.steps.write import LENGTH_BINS, MAX_CLUSTERS_SHOWN
from runkit.files import read_json, write_json
from runkit.page import write_page

_TEMPLATE = Path(__file__).parent / "templates" / "corpus.html"
_MAX_DEPARTMENTS_SHOWN = 30


def gather_report(workspace: Workspace, num_read: int) -> dict[str, Any]:
    """Add up the counts that each shard wrote, and return the content of `report.json`."""
    shard_counts = [read_json(workspace.path("counts", shard)) for shard in workspace.new_shards]

    def total(key: str) -> int:
        return sum(counts.get(key, 0) for counts in shard_counts)

    def merge_counters(key: str) -> Counter[str]:
        return sum((Counter(counts[key]) for counts in shard_counts), Counter[str]())

    dropped = merge_counters("dropped")
    trimmed = merge_counters("trimmed")
    departments = merge_counters("departments")
    num_without_department = departments.pop("", 0)
    lengths = [
        {"from": lower_edge, "notes": sum(counts["lengths"][index] for counts in shard_counts)}
        for index, lower_edge in enumerate(LENGTH_BINS)
    ]
    clusters = [cluster for counts in shard_counts for cluster in counts["largest_clusters"]]
    clusters.sort(key=lambda cluster: -cluster["copies"])
    return {
        "read": num_read,
        "kept": total("kept"),
        "dropped": dict(dropped.most_common()),
        "excluded": dropped["benchmark_patient"] + dropped["benchmark_passage"],
        "repeated": total("repeated"),
        "characters": total("characters"),
        "trimmed": {key: trimmed[key] for key in ("notes", "paragraphs", "sentences", "characters")},
        "lengths": lengths,
        "departments": dict(departments.most_common(_MAX_DEPARTMENTS_SHOWN)),
        "without_department": num_without_department,
        "clusters": total("clusters"),
        "largest_clusters": clusters[:MAX_CLUSTERS_SHOWN],
    }


def write_report(report: dict[str, Any], folder: Path) -> None:
    """Write `report.json` and `report.html` into `folder`."""
    write_json(folder / "report.json", report)
    write_page(_TEMPLATE, folder / "report.html", title="Corpus", report=report)
