import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import (
    COMMAND,
    LABELLED,
    SMALL,
    cli,
    cli_json,
    wave_table,
    write,
    write_recipe,
    write_table,
)


def test_run_ends_with_metrics_a_baseline_and_a_command_that_works():
    done = cli("run", write_recipe(), *SMALL, "--set", "train.epochs=2")
    assert "parameters" in done.stdout
    assert "majority" in done.stdout
    assert "epoch 2/2" in done.stderr
    assert "\x1b" not in done.stdout + done.stderr
    suggested = done.stdout.rpartition("Try: seqkit ")[2].split()
    assert suggested[:3] == ["predict", "--task", "job"]
    assert len(cli(*suggested).stdout.splitlines()) == 2
    assert {"kind": "run", "name": str(Path("runs/job/001"))}.items() <= cli_json("list")[
        -1
    ].items()


def test_a_bundled_recipe_is_trained_on_first_use():
    write_table("history.csv", {name: range(10) for name in ("roll", "pitch", "heave")})
    arguments = ("predict", "--task", "ship-lstm", "--input", "history.csv")
    assert "trained first" in cli(*arguments).stderr
    assert cli(*arguments).stderr == ""


def test_arguments_a_file_and_a_pipe_give_the_same(classifier):
    model, lines = ("--model", classifier.folder, "--top", 2), "Li\n\nLi\nRossi\n"
    results = cli_json("predict", *model, "Li", "", "Li", "Rossi")
    assert results == classifier.predict(["Li", "", "Li", "Rossi"], top=2)
    assert cli_json("predict", *model, stdin=lines) == results
    assert cli_json("predict", *model, "--input", write("in.txt", lines, "utf-16")) == results
    write("gbk.txt", "张ov", "gbk")
    assert "data.encoding" in cli("predict", *model, "--input", "gbk.txt", status=2).stderr
    assert (
        cli_json("predict", *model, "--input=gbk.txt", "--set=data.encoding=gbk")[0]["input"]
        == "张ov"
    )


def test_generate_and_score_have_their_shapes(language_model):
    model = ("--model", language_model.folder)
    (result,) = cli_json("generate", *model, "--prefix", "the c", "--k", 1, "--top", 2)
    assert list(result) == ["prefix", "continuation", "text", "logprob", "next"]
    assert (result["text"], result["next"][0]["token"], len(result["next"])) == ("the ca", "a", 2)
    assert list(cli_json("score", *model, "the")[0]) == ["input", "logprob", "tokens"]


def test_using_a_model_imports_no_torch_and_sends_no_telemetry(
    classifier, language_model, forecaster
):
    history, recipe = write_table("history.csv", wave_table(30)), write_recipe()
    program = f"""
import os, sys
from seqkit.cli import app
for words in (
    ["predict", "--model", {str(classifier.folder)!r}, "Li"],
    ["generate", "--model", {str(language_model.folder)!r}],
    ["score", "--model", {str(language_model.folder)!r}, "the"],
    ["predict", "--model", {str(forecaster.folder)!r}, "--input", {str(history)!r}],
    ["check", {str(recipe)!r}],
    ["list"],
):
    app(words, standalone_mode=False)
import seqkit.server.launch
print("onnxruntime" in sys.modules, "torch" in sys.modules, os.environ["ORT_DISABLE_TELEMETRY"])
"""
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "0"}
    printed = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert printed.splitlines()[-1] == "True False 1"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "names", "--set", "model.hiden=3"], "did you mean 'hidden'"),
        (["run", "names", "--set", "data.path=nowhere.csv"], "nowhere.csv: No such file"),
        (["predict", "Li"], "--task NAME, or --model DIR"),
        (["predict", "--task", "nmes", "Li"], "did you mean 'names'"),
        (["predict", "--model", ".", "Li"], "not a run folder"),
        (["serve", "--task", "names", "--host", "0.0.0.0"], "needs SEQKIT_API_KEY"),
    ],
)
def test_a_mistake_gets_one_message_and_status_2(arguments, message):
    done = cli(*arguments, status=2)
    assert message in done.stderr
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)


def test_a_carriage_return_stays_inside_its_cell(classifier):
    Path("in.jsonl").write_text(json.dumps({"text": "abov", "note": "one\r=1+1"}))
    cli("predict", "--model", classifier.folder, "--input", "in.jsonl", "--output", "out.csv")
    with open("out.csv", newline="") as file:
        assert [row["note"] for row in csv.DictReader(file)] == ["one\r=1+1"]


def test_output_keeps_the_other_columns_and_makes_no_formula(classifier):
    write_table(
        "in.csv", [("id", "name", "label"), ("007", "=1+abov", "@x"), ("-1.5", "", "y")], ";"
    )
    for output in ("out.csv", "out.jsonl"):
        cli("predict", "--model", classifier.folder, "--input", "in.csv", "--output", output)
    with open("out.csv") as file:
        first, second = csv.DictReader(file)
    assert (first["id"], first["name"], first["input_label"]) == ("007", "'=1+abov", "'@x")
    assert first["label"] == first["top_1_label"] == "North"
    assert (second["id"], second["error"]) == ("-1.5", "empty")
    line = json.loads(Path("out.jsonl").read_text().splitlines()[0])
    assert (line["id"], line["name"], line["input_label"], line["label"]) == (
        "007",
        "=1+abov",
        "@x",
        "North",
    )


def test_output_is_whole_or_absent_and_never_its_own_input(classifier):
    predict = ("predict", "--model", classifier.folder, "--input", "in.csv", "--output")
    write("in.csv", "text,id\n" + "ab,1\n" * 40_000 + "a,b,c\n")
    write("out.csv", "earlier")
    assert "line 40002" in cli(*predict, "out.csv", status=2).stderr
    assert "its own input" in cli(*predict, "./in.csv", status=2).stderr
    assert sorted(os.listdir()) == ["in.csv", "out.csv"]
    assert Path("out.csv").read_text() == "earlier"


def test_users_text_cannot_drive_the_terminal():
    rows = [(text, f"[bold]{label}\x1b[2J") for text, label in LABELLED]
    recipe = write_recipe(path=str(write_table("marked.tsv", rows, "\t")))
    printed = cli("run", recipe, *SMALL, "--set=train.epochs=1").stdout
    printed += cli("predict", "--task", "job", "\x1b]0;ab\x07\x9b").stdout
    assert "[bold]North\\u001b[2J" in printed
    assert not set(printed) & set("\x1b\x07\x9b")


def test_a_closed_pipe_ends_quietly(classifier):
    write("in.txt", "abov\n" * 50_000)
    command = [*COMMAND, "predict", "--model", str(classifier.folder), "--input", "in.txt"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


def test_the_shell_completes_commands():
    asking = {"_SEQKIT_COMPLETE": "complete_bash", "COMP_WORDS": "seqkit pre", "COMP_CWORD": "1"}
    assert cli(env=os.environ | asking).stdout.split() == ["predict"]
