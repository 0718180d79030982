"""The commands that `launch` can start, and what it checks for each before it does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from cyclopts import App

from bingli.cli import embeddings, pipeline, stages
from pretrain.embeddings.settings import EmbedderSettings
from pretrain.settings import PretrainSettings
from runkit.errors import UserError


@dataclass(frozen=True)
class LaunchedPretrain:
    tokens: Path
    model: str
    settings: PretrainSettings

    def fetch_model(self) -> None:
        """Download the model once, and not in every process. This is quick, because it does not load PyTorch."""
        from runkit.manifest import open_finished
        from tokenization.hub import find_model
        from tokenization.shards import TOKENS

        open_finished(self.tokens, TOKENS)
        find_model(self.model)

    def check_inputs(self) -> None:
        """Find every error that needs no device, before the job waits in a queue. This also downloads the model."""
        from pretrain.distributed.launcher_settings import find_deepspeed_config
        from pretrain.training.inputs import PretrainInputs

        PretrainInputs.open(self.tokens, self.model, self.settings)
        find_deepspeed_config(self.settings)


@dataclass(frozen=True)
class LaunchedEmbedder:
    """A launched `train-embedder`. The methods are as in `LaunchedPretrain`."""

    corpus: Path
    model: str
    settings: EmbedderSettings

    def fetch_model(self) -> None:
        from corpus.store import document_files
        from pretrain.embeddings.folder import EmbedderFolder

        document_files(self.corpus)
        EmbedderFolder.find(self.model)

    def check_inputs(self) -> None:
        from pretrain.embeddings.train import EmbedderBase

        self.fetch_model()
        # A login node may lack a precision that the job's devices have.
        EmbedderBase.open(self.model, self.settings.model_copy(update={"precision": "auto"}))


@dataclass(frozen=True)
class LaunchedRun:
    """A launched `run`. The methods are as in `LaunchedPretrain`."""

    recipe: str
    out: Path
    overwrite: bool

    def fetch_model(self) -> None:
        from bingli.pipeline.recipe import load_recipe
        from tokenization.hub import find_model

        find_model(load_recipe(self.recipe).start_model)

    def check_inputs(self) -> None:
        from bingli.pipeline.preflight import check_output_folders, check_recipe_inputs
        from bingli.pipeline.recipe import load_recipe
        from bingli.pipeline.update import continue_previous_run

        recipe = continue_previous_run(load_recipe(self.recipe))
        # A login node may lack a precision that the job's devices have.
        stage_settings = {"pretrain": recipe.pretrain, "finetune": recipe.finetune}
        any_precision = {name: value.model_copy(update={"precision": "auto"}) for name, value in stage_settings.items()}
        check_recipe_inputs(recipe.model_copy(update=any_precision))
        check_output_folders(recipe, self.out, self.overwrite)


def parse_launched_command(command: Sequence[str]) -> LaunchedPretrain | LaunchedEmbedder | LaunchedRun:
    """Check the name and the flags of the command to launch."""
    name = command[0] if command else None
    commands: dict[str | None, Callable[..., None]] = {
        "pretrain": stages.pretrain,
        "train-embedder": embeddings.train_embedder,
        "run": pipeline.run,
    }
    if name not in commands:
        known = "`pretrain`, `train-embedder` or `run`"
        cause = f"'{name}' is neither a flag of `launch` nor {known}" if name else "The command is missing"
        raise UserError(f"{cause}. Write: bingli launch --nproc 2 pretrain TOKENS --out DIR")
    parser = App(default_command=commands[name])
    _, bound, _ = parser.parse_args(command[1:], exit_on_error=False, print_error=False)
    bound.apply_defaults()
    arguments = bound.arguments
    if name == "run":
        return LaunchedRun(**arguments)
    if name == "train-embedder":
        return LaunchedEmbedder(arguments["corpus"], arguments["model"], arguments["settings"] or EmbedderSettings())
    return LaunchedPretrain(arguments["tokens"], arguments["model"], arguments["settings"] or PretrainSettings())
