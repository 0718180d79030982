"""The base class of every stage's settings, and readable messages for invalid settings."""

import os
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from runkit.errors import did_you_mean

# A repeatable flag that is usually given once, so in Python it also takes a single path.
Paths = Annotated[list[Path], BeforeValidator(lambda value: [value] if isinstance(value, str | os.PathLike) else value)]


class Settings(BaseModel):
    """Immutable, validated settings. Each field is a command-line flag, a recipe key and a Python argument."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        # Building validators on first use keeps `--help` fast.
        defer_build=True,
    )

    # Fields that change how the work is done but not its result, such as `workers`. They may change between reruns.
    runtime_fields: ClassVar[frozenset[str]] = frozenset()

    def result_fields(self) -> dict[str, Any]:
        """Return the fields that affect the result, which are all but `runtime_fields`, as JSON values."""
        return self.model_dump(mode="json", exclude=set(self.runtime_fields))

    @classmethod
    def defaults(cls) -> dict[str, Any]:
        """Return the default of every field that has one, as JSON values."""
        return cls.model_construct().model_dump(mode="json")


def format_validation_error(error: ValidationError, model: type[BaseModel]) -> str:
    """Turn a pydantic error from validating `model` into one sentence per invalid setting, with its dotted name."""
    sentences = []
    for problem in error.errors():
        key_path = [str(key) for key in problem["loc"]]
        name = ".".join(key_path)
        if problem["type"] == "extra_forbidden":
            valid_keys = _field_names_at(model, key_path[:-1])
            hint = did_you_mean(key_path[-1], valid_keys) or f" The keys here are: {', '.join(valid_keys)}."
            sentences.append(f"unknown key '{name}'.{hint}")
        elif problem["type"] == "missing":
            sentences.append(f"the key '{name}' is missing.")
        else:
            cause = problem["msg"].removeprefix("Value error, ")
            sentences.append(f"'{name}': {cause}." if name else f"{cause}.")
    return " ".join(sentences)


def _field_names_at(model: type[BaseModel], key_path: list[str]) -> list[str]:
    """Return the field names of the model that is nested in `model` at `key_path`."""
    for key in key_path:
        if key.isdigit():  # An index into a list.
            continue
        annotation = model.model_fields[key].annotation
        # The annotation is the nested model itself, or wraps it, as in `Model | None` or `list[Model]`.
        candidates = (annotation, *getattr(annotation, "__args__", ()))
        model = next(
            candidate for candidate in candidates if isinstance(candidate, type) and issubclass(candidate, BaseModel)
        )
    return list(model.model_fields)
