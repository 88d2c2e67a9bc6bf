"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

SpecFile = Annotated[Path, Argument(metavar="SPEC", help="A YAML spec.")]
Storage = Annotated[
    str | None,
    Option(
        metavar="URL",
        help="The study database. Default: $PROMPTSWEEP_STORAGE, or promptsweep.db in this folder.",
    ),
]
Study = Annotated[str | None, Option(metavar="NAME", help="Needed when there are several.")]
Workers = Annotated[
    int | None, Option(min=1, help="Processes on this machine. Default: one per GPU, or one.")
]
TopK = Annotated[int | None, Option(min=1, help="How many picks to average. Default: the spec's.")]
RetryFailed = Annotated[bool, Option("--retry-failed", help="Try failed candidates again.")]
Encoding = Annotated[str | None, Option(help="Of a text file that is not UTF-8, such as cp1252.")]
Sheet = Annotated[str | None, Option(help="The sheet of a workbook that has several.")]
Header = Annotated[
    str | None,
    Option(help="The header's rows, such as 2 or 1-3; or, for a file with none, label,text."),
]

ExportFile = Annotated[Path, Argument(metavar="PROMPT", help="A file from `export` or `run -o`.")]
MovedModel = Annotated[
    str | None, Option(help="Where the model is now. A folder replaces the export's server.")
]
MovedEndpoint = Annotated[str | None, Option(metavar="URL", help="The model's server.")]
Dtype = Annotated[str | None, Option(help="Default: the study's, if this hardware has it.")]
Backend = Annotated[
    str | None, Option(metavar="MODULE:ATTR", help="Allow the export to run this code of its own.")
]
LmShare = Annotated[
    float, Option(min=0, max=1, help="Send only this share of rows, the doubtful, to the model.")
]
ReviewShare = Annotated[
    float | None, Option(min=0, max=1, help="Mark this share of the rows for review, such as 0.1.")
]
TargetAccuracy = Annotated[
    float | None, Option(min=0, max=1, help="Mark as many as leave the rest this accurate.")
]
