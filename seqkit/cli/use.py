"""Commands that use a trained model."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from seqkit.cli import options as shared
from seqkit.cli.terminal import show, show_either, show_json, show_table
from seqkit.errors import SeqkitError, log, some
from seqkit.jsontext import as_json

if TYPE_CHECKING:
    from seqkit.contract.parts import Result
    from seqkit.inference.model import Model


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
    explain: Annotated[
        bool, typer.Option("--explain", help="Mark what decided the answer.")
    ] = False,
    future: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The future of the known columns.")
    ] = None,
    horizon: Annotated[int | None, typer.Option(min=1, help="How many steps to forecast.")] = None,
    quantiles: Annotated[
        str | None, typer.Option(metavar="0.1,0.9", help="The bounds to give.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A .png, .svg or .pdf to draw.")
    ] = None,
    set: shared.ReadWith = None,
    device: shared.Device = None,
    json: shared.Json = False,
) -> None:
    """Predict for texts or vectors, or forecast from a history."""
    opened = shared.open_model(model, task, set, device)
    options = _given(
        top=top,
        min_confidence=min_confidence,
        explain=explain or None,
        future=future,
        horizon=horizon,
    )
    try:
        options |= {"quantiles": [*map(float, quantiles.split(","))]} if quantiles else {}
    except ValueError:
        raise SeqkitError("--quantiles: give numbers between 0 and 1, like 0.1,0.9") from None
    if plot:
        from seqkit.workflows import predict as predicting

        if not (input or texts):
            raise SeqkitError("--plot needs the history as a file: --input FILE")
        predicting.plot(opened, input or Path((texts or [""])[0]), plot, **options)
        log.info(f"Plot: {plot}")

    def answer(inputs: Any) -> list[Result]:
        return opened.predict(inputs, **options)

    _answer(opened, answer, opened.task.describe, texts, input, output, json)


def score(
    texts: shared.Texts = None,
    model: shared.ModelFolder = None,
    task: shared.TaskName = None,
    input: shared.Input = None,
    output: shared.Output = None,
    per_token: Annotated[bool, typer.Option("--per-token", help="Score each token too.")] = False,
    line: Annotated[bool, typer.Option("--line", help="Count the end of the line too.")] = False,
    set: shared.ReadWith = None,
    device: shared.Device = None,
    json: shared.Json = False,
) -> None:
    """Give the log-probability of texts, in nats."""
    opened = shared.open_model(model, task, set, device)
    opened.score([])  # a model that cannot score says so before any input is read

    def describe(result: Result) -> str:
        unknown = f"  (unknown: {some(result['unknown'])})" if "unknown" in result else ""
        lines = [
            f"{result['logprob']:9.3f}  {result['tokens']:4} tokens  {result['input']}{unknown}"
        ]
        lines += [f"{t['logprob']:9.3f}    {t['token']!r}" for t in result.get("per_token", [])]
        return "\n".join(lines)

    _answer(
        opened,
        lambda each: opened.score(each, per_token, line),
        describe,
        texts,
        input,
        output,
        json,
        "unknown",
    )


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
    line: Annotated[
        bool, typer.Option("--line", help="Stop at the end of the line; --k is the most.")
    ] = False,
    unique: Annotated[bool, typer.Option("--unique", help="Give no text twice.")] = False,
    exclude: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Give no line of this file.")
    ] = None,
    device: shared.Device = None,
    json: shared.Json = False,
) -> None:
    """Continue a text."""
    options = _given(
        temperature=temperature, top_k=top_k, top_p=top_p, seed=seed, top=top, exclude=exclude
    )
    options |= {
        "beams": beams,
        "samples": samples,
        "constrain": constrain,
        "line": line,
        "unique": unique,
    }
    results = shared.open_model(model, task, device=device).generate(prefix, k, **options)
    if results and "unknown" in results[0]:
        log.warning(f"the model does not know {some([*map(repr, results[0]['unknown'])])}")
    for result in results:
        show_either(json, result, result["text"])
    for entry in [] if json or not results else results[0].get("next", []):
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
    model: Model,
    answer: Callable[[Any], list[Result]],
    describe: Callable[[Result], str],
    texts: list[str] | None,
    input: Path | None,
    output: Path | None,
    json: bool,
    remark: str = "error",
) -> None:
    from seqkit.data.files import STDIN
    from seqkit.workflows.predict import blocks_for
    from seqkit.workflows.results import Block, write_results

    if texts and input:
        raise SeqkitError("give inputs as arguments or with --input, not both")
    if not texts and not input and sys.stdin.isatty():
        raise SeqkitError("nothing to read: give arguments, --input FILE, or pipe something in")
    blocks = (
        [Block(answer(texts))]
        if texts
        else blocks_for(model, model.task.read_inputs(input or STDIN), answer)
    )
    if output:
        write_results(output, blocks, [input] if input else map(Path, texts or ()), remark)
        return
    as_line = as_json if json else describe
    for block in blocks:
        if block.results:
            show("\n".join(map(as_line, block.results)))
