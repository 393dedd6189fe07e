"""Large data, and training that is killed. Linux only."""

import gzip
import os
import random
import subprocess
import time
from pathlib import Path

import numpy as np
import polars as pl
from harness import ROOT, SEQKIT, bundled_names, header, main, release_in, row


def watched(task, path, command=SEQKIT):
    """Seconds and peak anonymous MB of a whole run, whose training is cut to two seconds."""
    Path("job.yaml").write_text(f"task: {task}\ndata: {{path: {path}}}\ntrain: {{max_seconds: 2}}")
    environment, began, peak = os.environ | {"SEQKIT_CACHE": "cache"}, time.perf_counter(), 0
    with subprocess.Popen(
        [*command, "run", "job.yaml"],
        env=environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    ) as run:
        while run.poll() is None:
            status = Path(f"/proc/{run.pid}/status").read_text().partition("RssAnon:")[2]
            peak = max(peak, int(status.split()[0]) / 1024 if status else 0)
            time.sleep(0.05)
        assert run.returncode == 0, run.stderr.read()
    return f"{time.perf_counter() - began:.0f}", f"{peak:.0f}"


def earlier_release(options, task, path):
    if options.earlier:
        row("the last, in the earlier release", *watched(task, path, release_in(options.earlier)))


def corpus(options):
    """A corpus"""
    text = gzip.decompress((ROOT / "data/pinyin.txt.gz").read_bytes())
    header("MB", "seconds", "anonymous MB", "seconds again", "anonymous MB again")
    for megabytes in (10, 100, 1000):
        with open("text.txt", "wb") as file:
            file.writelines(text for _ in range(round(megabytes * 1e6 / len(text))))
        row(megabytes, *watched("lm", "text.txt"), *watched("lm", "text.txt"))


def labelled(options):
    """Labelled rows"""
    names = bundled_names()
    rng = random.Random(0)
    header("rows", "seconds", "anonymous MB")
    for count in (50_000, 500_000, 5_000_000):
        with open("rows.tsv", "w") as file:
            file.writelines(
                f"{x}{rng.randrange(999)}\t{y}\n" for x, y in rng.choices(names, k=count)
            )
        row(f"{count:,}", *watched("classify", "rows.tsv"))
    earlier_release(options, "classify", "rows.tsv")


def series(options):
    """A series of two columns"""
    header("rows", "seconds", "anonymous MB")
    for count in (100_000, 1_000_000, 10_000_000):
        steps, noise = np.arange(count), np.random.default_rng(0).normal(0, 0.3, (2, count))
        table = {
            "time": steps,
            "a": np.sin(steps / 4) + noise[0],
            "b": np.cos(steps / 9) + noise[1],
        }
        pl.DataFrame(table).write_csv("series.csv", float_precision=3)
        row(f"{count:,}", *watched("forecast", "series.csv"))
    earlier_release(options, "forecast", "series.csv")


def kills(options):
    """SIGKILL at 50 random moments"""
    Path("text.txt").write_bytes(
        gzip.decompress((ROOT / "data/pinyin.txt.gz").read_bytes())[:40_000]
    )
    settings = "model: {hidden: 64}\ntrain: {epochs: 300, threads: 1}"
    Path("job.yaml").write_text(f"task: lm\ndata: {{path: text.txt}}\n{settings}")
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    command, rng, killed, moved = [*SEQKIT, "run", "job.yaml"], random.Random(0), 0, set()
    subprocess.run([*command, "--out=alone"], check=True, **quiet)
    checkpoint = Path("runs/job/001/checkpoint.safetensors")
    for _ in range(50):
        with subprocess.Popen([*command, "--resume"], **quiet) as run:
            run.stderr.readline()  # it has its folder, and is about to train
            time.sleep(rng.uniform(0, 1.2))
            run.kill()
        killed += run.returncode == -9
        moved.add(checkpoint.exists() and checkpoint.stat().st_mtime_ns)
    subprocess.run([*command, "--resume"], check=True, **quiet)
    alone, resumed = (
        Path(each, "model.safetensors").read_bytes() for each in ("alone", "runs/job/001")
    )
    print(f"{killed} kills, at {len(moved)} checkpoints; same bits: {alone == resumed}")


if __name__ == "__main__":
    main(__doc__, [corpus, labelled, series, kills])
