"""The corpus report, as JSON and as a page. Neither holds note text."""

from collections import Counter
from pathlib import Path
from typing import Any

from corpus.steps.workspace import Workspace
from corpus.steps.write import LARGEST_CLUSTERS, LENGTHS
from runkit.files import read_json, write_json
from runkit.page import write_page

_TEMPLATE = Path(__file__).parent / "templates" / "corpus.html"
_DEPARTMENTS_SHOWN = 30


def gather_report(work: Workspace, read: int) -> dict[str, Any]:
    shards = [read_json(work.path("counts", name)) for name in work.shards]

    def merged(key: str) -> Counter[str]:
        return sum((Counter(shard[key]) for shard in shards), Counter[str]())

    dropped, departments = merged("dropped"), merged("departments")
    unknown = departments.pop("", 0)
    clusters = [cluster for shard in shards for cluster in shard["largest_clusters"]]
    return {
        "read": read,
        "kept": sum(shard["kept"] for shard in shards),
        "dropped": dict(dropped.most_common()),
        "excluded": dropped["benchmark_patient"] + dropped["benchmark_passage"],
        "characters": sum(shard["characters"] for shard in shards),
        "trimmed": {key: merged("trimmed")[key] for key in ("notes", "paragraphs", "sentences", "characters")},
        "lengths": [
            {"from": edge, "notes": sum(shard["lengths"][index] for shard in shards)}
            for index, edge in enumerate(LENGTHS)
        ],
        "departments": dict(departments.most_common(_DEPARTMENTS_SHOWN)),
        "without_department": unknown,
        "clusters": sum(shard["clusters"] for shard in shards),
        "largest_clusters": sorted(clusters, key=lambda cluster: -cluster["copies"])[:LARGEST_CLUSTERS],
    }


def write_report(report: dict[str, Any], folder: Path) -> None:
    write_json(folder / "report.json", report)
    write_page(_TEMPLATE, folder / "report.html", title="Corpus", report=report)
