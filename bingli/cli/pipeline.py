"""The commands that run all the stages."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import bingli
from bingli.cli.flags import Model, Out, Overwrite
from runkit import job
from tokenization.settings import DEFAULT_MODEL


def demo(*, out: Out = Path("bingli-demo"), model: Model = DEFAULT_MODEL, overwrite: Overwrite = False) -> None:
    """Run the whole pipeline on three synthetic hospitals, in a few minutes."""
    from bingli.pipeline.demo import run_demo

    print(run_demo(out, model, overwrite) / "report.html")


def init(
    path: Annotated[Path, Parameter(name=["path", "--out"], help="Recipe file to write.")] = Path("recipe.yaml"),
    *,
    recipe: Annotated[
        str,
        Parameter(
            help="Shipped recipe to start from. For `run`: adapt, cpu, paper or paper-grid. "
            "For `benchmark`: hwamei, i2b2 or code-mixed."
        ),
    ] = "adapt",
) -> None:
    """Write a recipe file for you to edit."""
    from bingli.pipeline.recipe_files import copy_shipped_recipe

    print(copy_shipped_recipe(recipe, path))


def run(
    recipe: Annotated[str, Parameter(help="A YAML file, or a shipped recipe: adapt, cpu, paper or paper-grid.")],
    /,
    *,
    out: Out,
    overwrite: Overwrite = False,
) -> None:
    """Run every stage of a recipe, from raw notes to a report."""
    folder = bingli.run_recipe(recipe, out, overwrite=overwrite)
    if job.is_main_process():
        print(folder / "report.html")
