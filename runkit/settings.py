"""The base of every stage's settings. A field declared once serves the CLI, recipes and Python."""

from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, ValidationError

from runkit.errors import did_you_mean


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        # Building validators on first use keeps `--help` quick.
        defer_build=True,
    )

    # Fields that change how the work is done but not its result: they may differ when a stage is run again.
    runtime_fields: ClassVar[frozenset[str]] = frozenset()

    def decisive(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude=set(self.runtime_fields))

    @classmethod
    def defaults(cls) -> dict[str, Any]:
        return cls.model_construct().model_dump(mode="json")


def explain(error: ValidationError, model: type[BaseModel]) -> str:
    """One sentence for each wrong setting, with its dotted name."""
    sentences = []
    for problem in error.errors():
        place = [str(part) for part in problem["loc"]]
        name = ".".join(place)
        if problem["type"] == "extra_forbidden":
            known = _fields_at(model, place[:-1])
            hint = did_you_mean(place[-1], known) or f" The keys here are: {', '.join(known)}."
            sentences.append(f"unknown key '{name}'.{hint}")
        elif problem["type"] == "missing":
            sentences.append(f"the key '{name}' is missing.")
        else:
            cause = problem["msg"].removeprefix("Value error, ")
            sentences.append(f"'{name}': {cause}." if name else f"{cause}.")
    return " ".join(sentences)


def _fields_at(model: type[BaseModel], place: list[str]) -> list[str]:
    for part in filter(lambda part: not part.isdigit(), place):
        annotation = model.model_fields[part].annotation
        options = (annotation, *getattr(annotation, "__args__", ()))
        model = next(option for option in options if isinstance(option, type) and issubclass(option, BaseModel))
    return list(model.model_fields)
