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
Labelled = Annotated[list[Path], Parameter(help="Files or folders of labelled notes, in any format.")]
Train = Annotated[Path, Parameter(help="Labelled notes to learn from.")]
Dev = Annotated[Path, Parameter(help="Labelled notes that choose the best epoch.")]
TaggerModel = Annotated[
    str, Parameter(help="A hub name or folder, the --out of `pretrain`, or cnn, bilstm, word-bilstm or dictionary.")
]
