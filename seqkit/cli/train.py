"""Commands that make models, and help to choose between them."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from seqkit.cli import options as shared
from seqkit.cli.terminal import command_line, show, show_either, show_json, show_table, tell
from seqkit.errors import SeqkitError, some
from seqkit.store.finding import RUNS

if TYPE_CHECKING:
    from seqkit.inference.model import Model

Resume = Annotated[bool, typer.Option("--resume", help="Go on from where it stopped.")]


@contextmanager
def stopping_cleanly() -> Iterator[None]:
    """Turn Ctrl-C and SIGTERM into one line, after everything has been closed."""

    def terminated(number: int, _: object) -> None:
        raise KeyboardInterrupt(number)

    before = signal.signal(signal.SIGTERM, terminated)
    try:
        yield
    except KeyboardInterrupt as stop:
        tell("Stopped. `seqkit run` and `seqkit tune` go on from here with --resume.")
        raise typer.Exit(128 + (stop.args[0] if stop.args else signal.SIGINT)) from None
    finally:
        signal.signal(signal.SIGTERM, before)


def run(
    config: shared.ConfigArgument,
    set: shared.Set = None,
    out: shared.Out = None,
    resume: Resume = False,
    json: shared.Json = False,
) -> None:
    """Train a model from a recipe."""
    from seqkit.inference.model import load
    from seqkit.report.summary import about_measuring, metrics_table
    from seqkit.workflows.run import run_into_folder

    with stopping_cleanly():
        folder, job = run_into_folder(config, set or (), {}, out, resume)
    if os.environ.get("RANK", "0") != "0":
        return
    model = load(folder)
    metrics = model.metrics
    if json:
        show_json({"folder": str(model.folder), **metrics})
        return
    show(f"\n{metrics['parameters']:,} parameters, {metrics['seconds']:.0f} s, in {model.folder}\n")
    show_table(metrics_table(metrics))
    for remark in about_measuring(metrics):
        show(f"\n{remark.capitalize()}.")
    _show_classes(metrics["test"] or metrics["valid"])
    if job:
        show(f"\nTry: {_next_command(model, job.task.suggest(job.parts[job.held_out]))}")


def _show_classes(metrics: dict[str, Any]) -> None:
    """A classifier's weakest classes, which its accuracy can hide."""
    from seqkit.contract.figures import Table

    rows = [[label, *each.values()] for label, each in metrics.get("per_class", {}).items()]
    if rows := sorted((row for row in rows if row[-1]), key=lambda row: row[3])[:5]:
        show()
        show_table(Table("", ["weakest classes", "precision", "recall", "F1", "examples"], rows))


def _next_command(model: Model, suggestion: list[str]) -> str:
    command, *rest = suggestion
    named = model.folder.parent.parent == RUNS
    which = ["--task", model.folder.parent.name] if named else ["--model", str(model.folder)]
    data = os.path.relpath(model.folder.resolve() / (model.config.data.path or "FILE"))
    rest = [data if word == "{data}" else word for word in rest]
    if command == "predict" and rest[0] != "--input" and any(word.startswith("-") for word in rest):
        rest.insert(0, "--")
    plugins = sys.argv[1 : sys.argv.index("run")] if "run" in sys.argv else []
    return command_line(["seqkit", *plugins, command, *which, *rest])


def init(
    task: Annotated[str, typer.Argument(help="One of the tasks in `seqkit list`.")],
    data: Annotated[Path | None, typer.Option(metavar="FILE", help="The data to train on.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="The recipe to write.")] = None,
    set: shared.Set = None,
    schema: Annotated[
        bool, typer.Option("--schema", help="Print the recipes' JSON Schema instead.")
    ] = False,
    json: shared.Json = False,
) -> None:
    """Write a short recipe for your data."""
    from seqkit.workflows import check

    if schema:
        show_json(check.schema(task))
        return
    if not data:
        raise SeqkitError("give the data to train on: --data FILE")
    path = check.init(task, data, out, set or ())
    show_either(
        json, {"recipe": path}, f"Wrote {path}. Try: {command_line(['seqkit', 'run', str(path)])}"
    )


def check(config: shared.ConfigArgument, set: shared.Set = None, json: shared.Json = False) -> None:
    """Look at a recipe's data, without training."""
    from seqkit.workflows.check import check

    def words(fact: Any) -> str:
        if isinstance(fact, dict):
            return some([f"{name} {words(inner)}" for name, inner in fact.items()], 20)
        if isinstance(fact, list):
            return f"[{some([*map(repr, fact)], 8)}]" if fact else "none"
        return f"{fact:,}" if isinstance(fact, int) else str(fact)

    facts = check(config, set or ())
    if json:
        show_json(facts)
        return
    for name, fact in facts.items():
        show(f"{name + ':':<{max(map(len, facts)) + 2}}{words(fact)}")


def compare(
    config: Annotated[list[str], typer.Argument(help="One recipe, or several run folders.")],
    vary: Annotated[
        list[str] | None, typer.Option(metavar="KEY=A,B,C", help="Values to try for a setting.")
    ] = None,
    set: shared.Set = None,
    seeds: Annotated[int, typer.Option(min=1, help="Runs of each variant.")] = 1,
    text: Annotated[
        list[str] | None, typer.Option(help="An input whose results are shown.")
    ] = None,
    out: shared.Out = None,
    json: shared.Json = False,
) -> None:
    """Train variants of a recipe on the same split, or compare finished runs."""
    from seqkit.recipes import parse_yaml
    from seqkit.workflows.compare import compare, compare_runs

    if vary and len(config) == 1:
        options = (option.partition("=") for option in vary)
        values = {
            key.strip(): parse_yaml(f"[{listed}]", f"--vary {key}") for key, _, listed in options
        }
        with stopping_cleanly():
            result = compare(config[0], values, set or (), seeds=seeds, inputs=text or (), out=out)
    elif len(config) > 1 and not (vary or set):
        result = compare_runs(config, inputs=text or (), out=out)
    else:
        raise SeqkitError("give one recipe and --vary KEY=A,B,C, or else two or more run folders")
    if json:
        for row in result.rows:
            show_json(row)
    else:
        show(f"{result.title}, {result.ranked_by}\n")
        show_table(result.table)
        if result.answers.rows:
            show()
            width = max(len(name) for name, _ in result.answers.rows)
            show("\n".join(f"{name:<{width}}  {answer}" for name, answer in result.answers.rows))
    tell(f"Report: {result.folder / 'report.html'}")


def tune(
    config: shared.ConfigArgument,
    trials: Annotated[int, typer.Option(min=1, help="How many to have run, in all.")] = 20,
    set: shared.Set = None,
    out: shared.Out = None,
    resume: Resume = False,
    json: shared.Json = False,
) -> None:
    """Search for better settings, and write the best recipe."""
    from seqkit.workflows.tune import tune

    with stopping_cleanly():
        found = tune(config, trials, set or (), out=out, resume=resume)
    if json:
        show_json(vars(found))
        return
    before = "" if found.untuned is None else f", from {found.untuned:.4f} untuned"
    show(f"Best validation {found.metric}: {found.best:.4f}{before}")
    show(f"{found.trials} trials, {found.pruned} of them dropped early")
    for key, value in found.settings.items():
        show(f"  {key}: {value}")
    show(f"Try: {command_line(['seqkit', 'run', str(found.recipe)])}")
