"""`search`: random search over fine-tuning settings, judged on the dev set alone."""

import shutil
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from corpus.document import Document
from corpus.readers.yaml_file import read_yaml
from runkit.errors import MachineFault, UserError
from runkit.extras import import_extra
from runkit.files import AnyPath, read_json, write_json
from runkit.manifest import StageKind
from runkit.progress import say, warn
from runkit.settings import explain
from runkit.stage import open_stage
from runkit.tables import write_csv
from tagging.finetune import TAGGER_FILES, label_inputs, read_labelled, warn_about_labels
from tagging.settings import FinetuneSettings, SearchSettings
from tagging.training.plan import TrainingPlan
from tokenization.settings import DEFAULT_MODEL

SEARCH = StageKind("search", format_version=1, outputs=(*TAGGER_FILES, "report.json", "trials.csv"))


def search(
    train: AnyPath,
    dev: AnyPath,
    out: AnyPath,
    model: AnyPath = DEFAULT_MODEL,
    settings: SearchSettings | None = None,
    *,
    overwrite: bool = False,
) -> Path:
    """Train one tagger for each draw of settings. `out` becomes the best of them, with `trials.csv` beside it."""
    settings, out = settings or SearchSettings(), Path(out)
    notes = read_labelled(train, settings), read_labelled(dev, settings)
    plan = TrainingPlan.from_settings(model, settings, warns=True)
    draws = draw_trials(settings, plan)
    plans = [TrainingPlan.from_settings(model, _with(settings, draw, settings.space)) for draw in draws]
    with open_stage(
        out, SEARCH, settings, label_inputs(*notes) | plan.inputs() | {"space": repr(draws)}, overwrite
    ) as stage:
        if stage.complete:
            return out
        warn_about_labels(*notes)
        trials: list[dict[str, Any]] = []
        for number, (draw, own) in enumerate(zip(draws, plans, strict=True), 1):
            say(f"search: trial {number} of {len(draws)}: {', '.join(f'{name} {each}' for name, each in draw.items())}")
            trials.append({"trial": number, "settings": draw} | _try(own, notes, stage.scratch / str(number)))
            best = max(trials, key=lambda trial: -1 if trial["dev_f1"] is None else trial["dev_f1"])
            for trial in trials:
                if trial is not best:
                    shutil.rmtree(stage.scratch / str(trial["trial"]) / "tagger", ignore_errors=True)
        if best["dev_f1"] is None:
            raise UserError(f"Every trial failed. The first: {trials[0]['failure']}")
        shutil.copytree(stage.scratch / str(best["trial"]) / "tagger", stage.draft, dirs_exist_ok=True)
        write_json(stage.draft / "report.json", {"best": best, "trials": trials})
        rows = ([trial["trial"], *trial["settings"].values(), trial["dev_f1"]] for trial in trials)
        write_csv(stage.draft / "trials.csv", ["trial", *draws[0], "dev_f1"], rows)
        stage.publish(**best["settings"])
        say(f"search: trial {best['trial']} is best, with dev F1 {100 * best['dev_f1']:.1f}")
    return out


def draw_trials(settings: SearchSettings, plan: TrainingPlan) -> list[dict[str, Any]]:
    """They follow from the seed, so a search that was stopped draws the same ones again."""
    optuna = import_extra("optuna", "search", "`bingli search`")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    space = {
        name: _distribution(optuna, name, each, plan, settings.space) for name, each in _space(settings.space).items()
    }
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(settings.seed))
    drawn = [study.ask(space).params for _ in range(settings.trials)]
    draws = [
        {name: float(f"{each:.4g}") if isinstance(each, float) else each for name, each in draw.items()}
        for draw in drawn
    ]
    idle = {name for draw in draws for name in _with(plan.settings, draw, settings.space).without_effect(plan.family)}
    if idle:
        warn(f"{', '.join(sorted(idle))}: searched, but without effect on this model")
    return draws


def _space(name: str) -> dict[str, Any]:
    shipped = yaml.safe_load((Path(__file__).parent / "search_spaces.yaml").read_text(encoding="utf-8"))
    if name not in shipped and not Path(name).exists():
        raise UserError(f"The space '{name}' is not a file or one of {', '.join(shipped)}.")
    space = shipped.get(name) or read_yaml(Path(name))
    if not isinstance(space, dict) or not space:
        raise UserError(f"{name} is not a search space. Write a line such as `dropout: [0.1, 0.3]` for each setting.")
    return {str(key).replace("-", "_"): value for key, value in space.items()}


def _distribution(optuna: Any, name: str, given: Any, plan: TrainingPlan, space: str) -> Any:
    kinds = optuna.distributions
    try:
        if not isinstance(given, dict):
            return kinds.CategoricalDistribution(given if isinstance(given, list) else [given])
        options = dict(given)
        scale = getattr(plan.settings, name) if options.pop("times_default", False) else 1
        if all(isinstance(options.get(key, 0), int) for key in ("low", "high", "step")) and scale == 1:
            return kinds.IntDistribution(**options)
        # YAML reads 1e-4 as text.
        options |= {key: float(options[key]) * scale for key in ("low", "high", "step") if key in options}
        return kinds.FloatDistribution(**options)
    except (TypeError, ValueError, AttributeError) as error:
        raise UserError(f"{space}: '{name}' needs a list of choices, or `low` and `high` in order.") from error


def _with(settings: FinetuneSettings, draw: dict[str, Any], space: str) -> FinetuneSettings:
    try:
        return FinetuneSettings(**settings.model_dump(include=set(FinetuneSettings.model_fields)) | draw)
    except ValidationError as error:
        raise UserError(f"{space}: {explain(error, FinetuneSettings)}") from None


def _try(plan: TrainingPlan, notes: tuple[list[Document], list[Document]], folder: Path) -> dict[str, Any]:
    if not (folder / "outcome.json").exists():
        folder.mkdir(exist_ok=True)
        try:
            tagger, report = plan.train(*notes, folder)
            tagger.save(folder / "tagger")
            write_json(folder / "outcome.json", {"dev_f1": report["dev"]["f1"]})
        except MachineFault:
            raise
        except UserError as error:
            warn(f"the trial failed: {error}")
            write_json(folder / "outcome.json", {"dev_f1": None, "failure": str(error)})
        shutil.rmtree(folder / "saved", ignore_errors=True)
    return read_json(folder / "outcome.json")
