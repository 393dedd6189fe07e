"""Commands that use a trained model."""

import gc
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from seqkit.cli import options as shared
from seqkit.cli.terminal import show, show_either, show_json, show_table
from seqkit.errors import SeqkitError, log, some
from seqkit.jsontext import as_json

if TYPE_CHECKING:
    from seqkit.inference.model import Model
    from seqkit.task.base import Result


def predict(
    texts: shared.Texts = None,
    model: shared.ModelFolder = None,
    task: shared.TaskName = None,
    input: shared.Input = None,
    output: shared.Output = None,
    top: Annotated[int | None, typer.Option(min=1, help="How many labels; 3 unless given.")] = None,
    min_confidence: Annotated[
        float | None, typer.Option(min=0, max=1, help="Give no label below this probability.")
    ] = None,
    set: shared.ReadWith = None,
    device: shared.Device = None,
    json: shared.Json = False,
) -> None:
    """Predict labels for texts or vectors, or forecast from a history."""
    opened = shared.open_model(model, task, set, device)
    options = _given(top=top, min_confidence=min_confidence)

    def answer(inputs: Any) -> "list[Result]":
        return opened.predict(inputs, **options)

    _answer(opened, answer, opened.task.describe, texts, input, output, json)


def score(
    texts: shared.Texts = None,
    model: shared.ModelFolder = None,
    task: shared.TaskName = None,
    input: shared.Input = None,
    output: shared.Output = None,
    per_token: Annotated[bool, typer.Option("--per-token", help="Score each token too.")] = False,
    set: shared.ReadWith = None,
    device: shared.Device = None,
    json: shared.Json = False,
) -> None:
    """Give the log-probability of texts, in nats."""
    opened = shared.open_model(model, task, set, device)
    opened.ability("score")

    def describe(result: "Result") -> str:
        unknown = f"  (unknown: {some(result['unknown'])})" if "unknown" in result else ""
        lines = [
            f"{result['logprob']:9.3f}  {result['tokens']:4} tokens  {result['input']}{unknown}"
        ]
        lines += [f"{t['logprob']:9.3f}    {t['token']!r}" for t in result.get("per_token", [])]
        return "\n".join(lines)

    _answer(opened, lambda own: opened.score(own, per_token), describe, texts, input, output, json)


def generate(
    model: shared.ModelFolder = None,
    task: shared.TaskName = None,
    prefix: Annotated[str, typer.Option(help="The text to go on from.")] = "",
    k: Annotated[int, typer.Option("--k", help="How many tokens to add.")] = 100,
    temperature: Annotated[float | None, typer.Option(help="Sample; 0 is greedy.")] = None,
    top_k: Annotated[int | None, typer.Option(help="Sample from this many tokens.")] = None,
    top_p: Annotated[float | None, typer.Option(help="Sample from this much probability.")] = None,
    beams: Annotated[int, typer.Option(help="Search with this many beams.")] = 1,
    samples: Annotated[int, typer.Option(help="How many continuations.")] = 1,
    seed: Annotated[int | None, typer.Option(help="Repeat the same samples.")] = None,
    top: Annotated[int | None, typer.Option(help="Show this many likeliest next tokens.")] = None,
    constrain: Annotated[
        bool, typer.Option("--constrain", help="Keep to the task's rules: real pinyin syllables.")
    ] = False,
    device: shared.Device = None,
    json: shared.Json = False,
) -> None:
    """Continue a text."""
    options = _given(temperature=temperature, top_k=top_k, top_p=top_p, seed=seed, top=top)
    options |= {"beams": beams, "samples": samples, "constrain": constrain}
    results = shared.open_model(model, task, device=device).generate(prefix, k, **options)
    if "unknown" in results[0]:
        log.warning(f"the model does not know {some([*map(repr, results[0]['unknown'])])}")
    for result in results:
        show_either(json, result, result["text"])
    for entry in [] if json else results[0].get("next", []):
        show(f"{entry['probability']:7.1%}  {entry['token']!r}")


def evaluate(
    model: shared.ModelFolder = None,
    task: shared.TaskName = None,
    input: shared.Input = None,
    output: shared.Output = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="A folder for a report.")] = None,
    set: shared.ReadWith = None,
    device: shared.Device = None,
    json: shared.Json = False,
) -> None:
    """Measure a model on labelled data, or else on its own held-out part."""
    from seqkit.report.summary import metrics_table
    from seqkit.workflows.evaluate import evaluate

    metrics = evaluate(shared.open_model(model, task, set, device), input, output=output, out=out)
    if json:
        show_json(metrics["data"] | {"baselines": metrics["baselines"]})
    else:
        show_table(metrics_table(metrics))
    if out:
        log.info(f"Report: {out / 'report.html'}")


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _answer(
    model: "Model",
    answer: "Callable[[Any], list[Result]]",
    describe: "Callable[[Result], str]",
    texts: list[str] | None,
    input: Path | None,
    output: Path | None,
    json: bool,
) -> None:
    from seqkit.data.files import STDIN
    from seqkit.data.texts import Chunk
    from seqkit.workflows.predict import lines_for
    from seqkit.workflows.results import write_results

    if texts and input:
        raise SeqkitError("give inputs as arguments or with --input, not both")
    if not texts and not input and sys.stdin.isatty():
        raise SeqkitError("nothing to read: give arguments, --input FILE, or pipe something in")
    chunks: Iterable[Chunk] = [Chunk(texts)] if texts else model.task.read_inputs(input or STDIN)
    gc.set_threshold(1_000_000)  # results hold no cycles, and looking for some slows a large file
    lines = lines_for(model, chunks, answer)
    if output:
        write_results(output, lines, [input] if input else map(Path, texts or ()))
        return
    as_line = as_json if json else describe
    for _, result in lines:
        show(as_line(result))
