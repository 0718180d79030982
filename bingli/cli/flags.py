"""Flags that several commands share."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

# Spreads a settings object's fields into flags.
SPREAD = Parameter(name="*", group="Settings")

Out = Annotated[Path, Parameter(help="Folder to write. Running the same command again continues it.")]
Model = Annotated[str, Parameter(help="A Hugging Face hub name or folder, or the --out of `pretrain`.")]
Overwrite = Annotated[bool, Parameter(negative=(), help="Replace output that was made with other settings or inputs.")]
Notes = Annotated[list[Path], Parameter(help="Files, folders or globs of notes.")]
Tokens = Annotated[Path, Parameter(help="The --out of `tokenize`.")]
Json = Annotated[bool, Parameter(negative=(), help="Print JSON.")]
