"""Flags that several commands share."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

# Makes each field of a settings object a flag.
AS_FLAGS = Parameter(name="*", group="Settings")

Out = Annotated[Path, Parameter(help="Output folder. Run the same command again to resume.")]
Model = Annotated[str, Parameter(help="A Hugging Face model name or folder, or the output folder of `pretrain`.")]
Overwrite = Annotated[bool, Parameter(negative=(), help="Replace output that was made with other settings or inputs.")]
Notes = Annotated[list[Path], Parameter(help="Files, folders or globs of notes.")]
Corpus = Annotated[Path, Parameter(help="The output folder of `corpus`.")]
Tokens = Annotated[Path, Parameter(help="The output folder of `tokenize`.")]
Json = Annotated[bool, Parameter(negative=(), help="Print JSON.")]
Labelled = Annotated[list[Path], Parameter(help="Files or folders of labelled notes, in any supported format.")]
Train = Annotated[Path, Parameter(help="Labelled notes to train on.")]
Dev = Annotated[Path, Parameter(help="Labelled notes for choosing the best epoch.")]
TaggerModel = Annotated[
    str,
    Parameter(
        help="A Hugging Face model name or folder, the output folder of `pretrain`, "
        "or a built-in model: cnn, bilstm, word-bilstm or dictionary."
    ),
]
