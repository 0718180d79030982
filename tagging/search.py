"""The `search` stage: random search over fine-tuning settings. Trials are compared on the dev set only."""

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
from runkit.settings import format_validation_error
from runkit.stage import check_inputs_survive, open_stage
from runkit.tables import write_csv
from tagging.finetune import TAGGER_FILES, label_fingerprints, pretrained_paths, read_labelled, warn_about_labels
from tagging.settings import FinetuneSettings, SearchSettings
from tagging.training.plan import TrainingPlan
from tokenization.settings import DEFAULT_MODEL

SEARCH = StageKind("search", format_version=1, outputs=(*TAGGER_FILES, "report.json", "trials.csv"))

_BUILT_IN_SPACES = Path(__file__).parent / "search_spaces.yaml"
_RANGE_KEYS = ("low", "high", "step")

# The value that one trial uses for each searched setting.
Hyperparameters = dict[str, Any]
# A trial's entry in report.json: "trial" (its number), "settings", "dev_f1", and "failure" if "dev_f1" is None.
Trial = dict[str, Any]


def search(
    train: AnyPath,
    dev: AnyPath,
    out: AnyPath,
    model: AnyPath = DEFAULT_MODEL,
    settings: SearchSettings | None = None,
    *,
    overwrite: bool = False,
) -> Path:
    """Train one tagger for each random sample of settings. Save the best one in `out`, together with trials.csv."""
    settings = settings or SearchSettings()
    out = Path(out)
    train_notes = read_labelled(train, settings)
    dev_notes = read_labelled(dev, settings)
    base_plan = TrainingPlan.from_settings(model, settings, warns=True)
    samples = sample_hyperparameters(settings, base_plan)
    # Every trial's settings are checked before the first one trains.
    plans = [TrainingPlan.from_settings(model, _override(settings, sample, settings.space)) for sample in samples]
    for plan in plans:
        check_inputs_survive(pretrained_paths(plan), out, SEARCH)

    inputs = label_fingerprints(train_notes, dev_notes) | base_plan.inputs() | {"space": repr(samples)}
    with open_stage(out, SEARCH, settings, inputs, overwrite) as stage:
        if stage.complete:
            return out
        warn_about_labels(train_notes, dev_notes)
        trials: list[Trial] = []
        for number, (sample, plan) in enumerate(zip(samples, plans, strict=True), 1):
            values = ", ".join(f"{name} {value}" for name, value in sample.items())
            say(f"search: trial {number} of {len(samples)}: {values}")
            outcome = _run_trial(plan, train_notes, dev_notes, stage.scratch / str(number))
            trials.append({"trial": number, "settings": sample} | outcome)
            _delete_worse_taggers(trials, stage.scratch)

        best = _best_trial(trials)
        if best["dev_f1"] is None:
            raise UserError(f"Every trial failed. The error of the first trial: {trials[0]['failure']}")
        shutil.copytree(_tagger_folder(best, stage.scratch), stage.draft, dirs_exist_ok=True)
        _write_reports(stage.draft, trials, best)
        stage.publish(**best["settings"])
        say(f"search: trial {best['trial']} is best, with dev F1 {100 * best['dev_f1']:.1f}")
    return out


def sample_hyperparameters(settings: SearchSettings, base_plan: TrainingPlan) -> list[Hyperparameters]:
    """Sample the values for every trial. They depend on the seed, so a resumed search gets the same ones."""
    optuna = import_extra("optuna", "search", "`bingli search`")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    distributions = {}
    for name, specification in _read_space(settings.space).items():
        try:
            distributions[name] = _make_distribution(optuna, name, specification, base_plan.settings)
        except (TypeError, ValueError, AttributeError) as error:
            raise UserError(
                f"{settings.space}: '{name}' needs a list of choices, or `low` and `high` in increasing order."
            ) from error

    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(settings.seed))
    samples = [_round_floats(study.ask(distributions).params) for _ in range(settings.trials)]

    unused: set[str] = set()
    for sample in samples:
        trial_settings = _override(base_plan.settings, sample, settings.space)
        unused.update(trial_settings.ineffective_fields(base_plan.family))
    if unused:
        warn(f"{', '.join(sorted(unused))}: in the search space, but without effect on this model")
    return samples


def _read_space(name_or_path: str) -> dict[str, Any]:
    """Return the choices or the range of each setting, from a built-in search space or a YAML file."""
    built_in = yaml.safe_load(_BUILT_IN_SPACES.read_text(encoding="utf-8"))
    if name_or_path in built_in:
        space = built_in[name_or_path]
    elif Path(name_or_path).exists():
        space = read_yaml(Path(name_or_path))
    else:
        raise UserError(f"The search space '{name_or_path}' is not a file or one of {', '.join(built_in)}.")
    if not isinstance(space, dict) or not space:
        raise UserError(
            f"{name_or_path} is not a search space. Write a line such as `dropout: [0.1, 0.3]` for each setting."
        )
    return {str(key).replace("-", "_"): value for key, value in space.items()}


def _make_distribution(optuna: Any, name: str, specification: Any, defaults: FinetuneSettings) -> Any:
    """Return the optuna distribution for a list of choices, a single value, or a range."""
    if isinstance(specification, list):
        return optuna.distributions.CategoricalDistribution(specification)
    if not isinstance(specification, dict):
        return optuna.distributions.CategoricalDistribution([specification])

    arguments = dict(specification)
    is_relative = arguments.pop("times_default", False)
    scale = getattr(defaults, name) if is_relative else 1
    numbers = {key: arguments[key] for key in _RANGE_KEYS if key in arguments}
    if scale == 1 and all(isinstance(number, int) for number in numbers.values()):
        return optuna.distributions.IntDistribution(**arguments)
    # YAML reads 1e-4 as a string.
    arguments |= {key: float(number) * scale for key, number in numbers.items()}
    return optuna.distributions.FloatDistribution(**arguments)


def _round_floats(sample: Hyperparameters) -> Hyperparameters:
    """Round each float to four significant digits."""
    return {name: float(f"{value:.4g}") if isinstance(value, float) else value for name, value in sample.items()}


def _override(settings: FinetuneSettings, sample: Hyperparameters, space_name: str) -> FinetuneSettings:
    """Return `settings` with the sampled values in place. An invalid value is reported as an error in the space."""
    try:
        return settings.to_finetune_settings(sample)
    except ValidationError as error:
        raise UserError(f"{space_name}: {format_validation_error(error, FinetuneSettings)}") from None


def _run_trial(
    plan: TrainingPlan, train_notes: list[Document], dev_notes: list[Document], folder: Path
) -> dict[str, Any]:
    """Train one trial in `folder`, unless an earlier run finished it. Return its dev F1 or its failure."""
    outcome_file = folder / "outcome.json"
    if outcome_file.exists():
        return read_json(outcome_file)
    folder.mkdir(exist_ok=True)
    try:
        tagger, report = plan.train(train_notes, dev_notes, folder)
        tagger.save(folder / "tagger")
        write_json(outcome_file, {"dev_f1": report["dev"]["f1"]})
    except MachineFault:
        raise  # A full disk, for example, says nothing about this trial's settings.
    except UserError as error:
        warn(f"the trial failed: {error}")
        write_json(outcome_file, {"dev_f1": None, "failure": str(error)})
    shutil.rmtree(folder / "saved", ignore_errors=True)  # The trial's checkpoints.
    return read_json(outcome_file)


def _best_trial(trials: list[Trial]) -> Trial:
    """Return the first trial with the highest dev F1. Failed trials rank last."""
    return max(trials, key=lambda trial: -1 if trial["dev_f1"] is None else trial["dev_f1"])


def _tagger_folder(trial: Trial, scratch: Path) -> Path:
    return scratch / str(trial["trial"]) / "tagger"


def _delete_worse_taggers(trials: list[Trial], scratch: Path) -> None:
    best = _best_trial(trials)
    for trial in trials:
        if trial is not best:
            shutil.rmtree(_tagger_folder(trial, scratch), ignore_errors=True)


def _write_reports(folder: Path, trials: list[Trial], best: Trial) -> None:
    write_json(folder / "report.json", {"best": best, "trials": trials})
    headings = ["trial", *trials[0]["settings"], "dev_f1"]
    rows = ([trial["trial"], *trial["settings"].values(), trial["dev_f1"]] for trial in trials)
    write_csv(folder / "trials.csv", headings, rows)
