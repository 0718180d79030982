"""Describe bingli's commands, Python API and recipe keys as JSON.

At a release, `python -m tests.support.surface > tests/bingli/released_surface.json` records what must keep working.
"""

import inspect
import json
import re
from typing import Literal, get_args, get_origin

from pydantic import BaseModel

import bingli
from bingli.cli import app
from bingli.pipeline.recipe import Recipe
from tagging.benchmark.settings import BenchmarkRecipe

# The members of the public classes that docs/python.md documents.
DOCUMENTED_MEMBERS = {
    "Tagger": ["load", "tag", "tag_many"],
    "Deidentifier": ["load", "redact", "redact_many", "find"],
}


def describe_surface():
    """Return every public callable, command and recipe, each as a mapping from parameter to its description."""
    surface = {}
    for command in app:
        if not command.startswith("-"):
            surface[f"command {command}"] = _describe_command(command)
    for name in bingli.__all__:
        surface[f"python {name}"] = _describe_python_object(getattr(bingli, name))
        for member in DOCUMENTED_MEMBERS.get(name, ()):
            surface[f"python {name}.{member}"] = _describe_function(getattr(getattr(bingli, name), member))
    surface["recipe run"] = _describe_settings(Recipe)
    surface["recipe benchmark"] = _describe_settings(BenchmarkRecipe)
    return surface


def _describe_command(command):
    parameters = {}
    for argument in app[command].assemble_argument_collection(default_parameter=app.default_parameter):
        if argument.children or not argument.parse:
            continue
        description = {"required": argument.required, "position": argument.index, "choices": _choices(argument.hint)}
        flags = [name for name in argument.names if name.startswith("-")]
        for name in flags or [f"argument {argument.index}"]:
            parameters[name] = description
    return _without_empty_values(parameters)


def _describe_python_object(value):
    if inspect.isfunction(value) or hasattr(value, "_fields"):
        return _describe_function(value)
    return _describe_settings(value) if issubclass(value, BaseModel) else {}


def _describe_function(function):
    parameters = {}
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        is_required = parameter.default is parameter.empty
        parameters[parameter.name] = {
            "required": is_required,
            "position": None if parameter.kind is parameter.KEYWORD_ONLY else position,
            "default": None if is_required else repr(parameter.default),
        }
    return _without_empty_values(parameters)


def _describe_settings(model, prefix=""):
    fields = {}
    for name, field in model.model_fields.items():
        types = _nested_types(field.annotation)
        sections = [kind for kind in types if inspect.isclass(kind) and issubclass(kind, BaseModel)]
        has_plain_default = not sections and not field.is_required()
        fields[prefix + name] = {
            "required": field.is_required(),
            "default": repr(field.get_default(call_default_factory=True)) if has_plain_default else None,
            "choices": _choices(field.annotation),
        }
        for section in sections:
            fields |= _describe_settings(section, f"{prefix}{name}.")
    return _without_empty_values(fields)


def _nested_types(annotation):
    return [annotation, *(kind for argument in get_args(annotation) for kind in _nested_types(argument))]


def _choices(annotation):
    literals = [kind for kind in _nested_types(annotation) if get_origin(kind) is Literal]
    return [choice for literal in literals for choice in get_args(literal)] or None


def _without_empty_values(parameters):
    return {
        name: {key: value for key, value in description.items() if value is not None and value is not False}
        for name, description in parameters.items()
    }


if __name__ == "__main__":
    text = json.dumps(describe_surface(), indent=1, ensure_ascii=False)
    # One line for each parameter keeps the file short and its diffs readable.
    print(re.sub(r"\n {3,}|\n  (?=\})", " ", text))
