"""Write reports as self-contained HTML pages. A page has no scripts, loads nothing, and escapes every value."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from runkit.files import atomic_text
from runkit.tables import Table

_SHARED_TEMPLATES = Path(__file__).parent / "templates"


def write_page(template: Path, out: Path, **values: Any) -> None:
    """Render a Jinja template with `values`, and write the page to `out`.

    The template extends shell.html and may import the macros of charts.html. It can use the filters `count`
    (1234 becomes 1,234) and `percent` (0.123 becomes 12.3).
    """
    loader = FileSystemLoader([template.parent, _SHARED_TEMPLATES])
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters["count"] = "{:,}".format
    environment.filters["percent"] = lambda fraction: f"{100 * fraction:.1f}"
    page = environment.get_template(template.name).render(values)
    with atomic_text(out) as stream:
        stream.write(page)


def write_tables(out: Path, title: str, verdict: str, tables: Sequence[Table], remarks: Sequence[str]) -> None:
    """Write a page that shows a highlighted conclusion, then the tables, then one paragraph per remark."""
    write_page(_SHARED_TEMPLATES / "tables.html", out, title=title, verdict=verdict, tables=tables, remarks=remarks)
