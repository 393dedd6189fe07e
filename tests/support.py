"""Small data that a model can learn in a moment, and short ways to train and to run the CLI."""

import json
import random
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path

import httpx
import numpy as np

import seqkit

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "seqkit"]
SMALL = ["--set=model.hidden=16", "--set=train.threads=1", "--set=report=false"]

JOINT = {"task": "joint", "tasks": {"intent": {"task": "classify"}, "slots": {"task": "tag"}}}

_rng = random.Random(0)
LABELLED = [
    ("".join(_rng.choices("abdeiklmnorstu", k=_rng.randint(3, 7))) + ending, label)
    for _ in range(80)
    for ending, label in (("ov", "North"), ("ez", "South"), ("ini", "West"))
]
POEM = [
    f"the {_rng.choice(['cat', 'dog', 'hen'])} sat on the {_rng.choice(['mat', 'log'])}"
    for _ in range(300)
]
TOWNS = ["oslo", "lima", "rome", "new york", "san jose", "cape town", "bern", "riga"]
CHINESE = [
    "你好",
    "我爱中国",
    "我在西安",
    "你先走",
    "他是绿色的",
    "这件事很好",
    "我是学生",
    "市里很好",
]


def trips(count, seed=0):
    """Tokens and their tags. Only the word before a town tells which tag it has."""
    rng, tagged = random.Random(seed), []
    for _ in range(count):
        pairs = [(rng.choice(["fly", "go", "sail"]), "O")]
        for word, label in rng.sample([("from", "FROM"), ("to", "TO")], 2):
            town = rng.choice([*TOWNS, *[rng.choice(LABELLED)[0]] * 3]).split()
            pairs += [(word, "O"), *((x, f"{'BI'[i]}-{label}") for i, x in enumerate(town))]
        tagged.append(tuple(map(list, zip(*pairs, strict=True))))
    return tagged


def trip_intents(count, seed=1):
    return [(" ".join(tokens), tokens[0]) for tokens, _ in trips(count, seed)]


def write_conll(name, tagged, separator="\t"):
    blocks = ("\n".join(map(separator.join, zip(*each, strict=True))) for each in tagged)
    return write(name, "\n\n".join(blocks) + "\n")


def spellings(count, seed=0):
    """Words and their sounds: `c` is `S` before `e` and else `K`, and `h` is silent."""
    rng = random.Random(seed)
    words = ("".join(rng.choices("abceh", k=rng.randint(3, 6))) + "a" for _ in range(count))
    return [
        (word, " ".join(word.replace("ce", "se").replace("c", "k").replace("h", "").upper()))
        for word in words
    ]


def chinese(count, seed=0):
    rng = random.Random(seed)
    return ["，".join(rng.sample(CHINESE, rng.randint(1, 3))) + "。" for _ in range(count)]


def train(task, data, settings=(), *, out=None, valid=None, test=None, **training):
    small = {"model.hidden": 16, "train.epochs": 2, "train.threads": 1, "report": False}
    chosen = small | {f"train.{key}": value for key, value in training.items()} | dict(settings)
    recipe = task if isinstance(task, dict) else {"task": task}
    return seqkit.run(recipe, chosen, data=data, valid=valid, test=test, out=out, progress=False)


def wave_table(rows, seed=0):
    rng, steps = np.random.default_rng(seed), np.arange(rows)
    return {
        "time": [(datetime(2024, 1, 1) + timedelta(hours=int(i))).isoformat() for i in steps],
        "level": (100 + 10 * np.sin(steps * np.pi / 6) + rng.normal(0, 1, rows)).round(3).tolist(),
        "flow": (np.cos(steps * np.pi / 6) + rng.normal(0, 0.1, rows)).round(3).tolist(),
    }


def sensor_windows(count, seed=0):
    """Rising and falling ramps of varying length, in two channels."""
    rng = np.random.default_rng(seed)
    labels = ["up", "down"] * (count // 2)
    ramps = [np.linspace(-1, 1, rng.integers(5, 12)) * (1 if y == "up" else -1) for y in labels]
    return [np.stack([r, r * 0], 1) + rng.normal(0, 0.1, (len(r), 2)) for r in ramps], labels


def write(name, content, encoding="utf-8"):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
    return path


def write_table(name, rows, separator=","):
    if isinstance(rows, dict):
        rows = [list(rows), *zip(*rows.values(), strict=True)]
    return write(name, "".join(separator.join(map(str, row)) + "\n" for row in rows))


def write_recipe(name="job", task="classify", **data):
    if task == "classify":
        data.setdefault("path", str(write_table("labelled.tsv", LABELLED, "\t")))
    return write(f"{name}.yaml", json.dumps({"task": task, "data": data}))


def cli(*arguments, status=0, stdin="", **options):
    command = [*COMMAND, *map(str, arguments)]
    done = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", **options)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def cli_json(*arguments, **options):
    return [json.loads(line) for line in cli(*arguments, "--json", **options).stdout.splitlines()]


def probabilities(result):
    return {entry["label"]: entry["probability"] for entry in result["top"]}


def weights(folder):
    from safetensors.numpy import load_file

    return load_file(Path(folder, "model.safetensors"))


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


@contextmanager
def serving(*arguments):
    command = [*COMMAND, "serve", "--port=0", *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = process.stderr.readline().split()[-1]
            with httpx.Client(base_url=url, timeout=30, trust_env=False) as client:
                yield client
        finally:
            process.terminate()
            told = process.stderr.read()
    assert "Traceback" not in told
    assert "Warning" not in told
    assert "secret" not in told
