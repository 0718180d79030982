"""The `demo` command: generate three synthetic hospitals, and run the demo recipe on them."""

import shutil
from pathlib import Path

from bingli.pipeline.preflight import check_output_folders, check_recipe_inputs
from bingli.pipeline.recipe import Recipe, load_recipe
from bingli.pipeline.recipe_files import SHIPPED
from bingli.pipeline.runner import run_stages
from corpus.synthetic.exports import write_hospitals
from runkit.manifest import StageKind
from runkit.settings import Settings
from runkit.stage import open_stage
from tokenization.hub import find_model

_LABELLED_SETS = ("lakeside-train", "lakeside-dev", "lakeside-test", "hillside", "harbour")
_DATA = StageKind(
    "demo", format_version=1, outputs=("lakeside-export.csv", *(f"{name}.jsonl" for name in _LABELLED_SETS))
)


def run_demo(out: Path, model: str, overwrite: bool) -> Path:
    """Write the synthetic data to `out/data`, run every stage, and return `out`."""
    # A missing model should fail before anything is written.
    find_model(model)
    with open_stage(out / "data", _DATA, Settings(), {}, overwrite) as stage:
        if not stage.complete:
            # The run's checks read the data, so they get a copy that is not published yet.
            write_hospitals(stage.scratch / "data", unlabelled=400, training=40, testing=15)
            recipe = _demo_recipe(model, stage.scratch)
            check_recipe_inputs(recipe)
            check_output_folders(recipe, out, overwrite)
            shutil.copytree(stage.scratch / "data", stage.draft, dirs_exist_ok=True)
            stage.publish()
    return run_stages(_demo_recipe(model, out), out, overwrite)


def _demo_recipe(model: str, base_dir: Path) -> Recipe:
    return load_recipe(SHIPPED / "demo.yaml", base_dir=base_dir).model_copy(update={"model": model})
