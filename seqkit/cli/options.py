"""Options that several commands share, and the model that they name."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from seqkit.errors import SeqkitError, did_you_mean, log
from seqkit.store.finding import RUNS, bundled_recipes, newest_finished

if TYPE_CHECKING:
    from seqkit.inference.model import Model

ConfigArgument = Annotated[str, typer.Argument(help="A YAML file, or a bundled recipe's name.")]
Texts = Annotated[list[str] | None, typer.Argument(help="Without any, --input or standard input.")]
Set = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting.")
]
ReadWith = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="How to read the file, like data.encoding=gbk."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON Lines.")]
ModelFolder = Annotated[
    Path | None, typer.Option("--model", metavar="DIR", help="A run folder, or a .seqkit file.")
]
TaskName = Annotated[
    str | None, typer.Option("--task", metavar="NAME", help="The newest finished run in runs/NAME.")
]
Input = Annotated[Path | None, typer.Option(metavar="FILE", help="The file to read.")]
Output = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A .csv, .tsv or .jsonl to write.")
]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="The folder to write; new or empty.")]
Device = Annotated[str | None, typer.Option(help="Run on torch, on cpu, cuda or mps.")]


def find_model(folder: Path | None, task: str | None) -> Path:
    """The folder that `--model` or `--task` names. A bundled recipe is trained if need be."""
    if folder and not task:
        return folder
    if folder or not task:
        raise SeqkitError("name one model: --task NAME, or --model DIR")
    if newest := newest_finished(RUNS / task):
        return newest
    recipes = bundled_recipes()
    if task not in recipes:
        known = {*recipes, *(path.name for path in RUNS.glob("*") if newest_finished(path))}
        raise SeqkitError(f"there is no finished run in {RUNS / task}; {did_you_mean(task, known)}")
    log.info(
        f"There is no finished run in {RUNS / task} yet, so the bundled recipe is trained first"
    )
    from seqkit.cli.train import stopping_cleanly
    from seqkit.workflows.run import run

    with stopping_cleanly():
        return run(recipes[task]).folder


def open_model(
    folder: Path | None,
    task: str | None,
    reading: list[str] | None = None,
    device: str | None = None,
) -> Model:
    from seqkit.inference.model import load

    return load(find_model(folder, task), device, reading or ())
