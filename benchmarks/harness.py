"""What the benchmarks share: options, timing in turns, and tables."""

import argparse
import functools
import json
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
PEERS = ROOT / "benchmarks/peers"
SEQKIT = [sys.executable, "-m", "seqkit"]
LAST_TENTH = {"data.split": [0.85, 0.05, 0.1]}
AVX2 = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+f16c,+bmi,+bmi2,+sse4.2",
}
CAPPED = AVX2.items() <= os.environ.items()


def main(description, sections, repeats=3):
    """Run the sections that are asked for, or all, in a scratch folder."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("sections", nargs="*", help=", ".join(each.__name__ for each in sections))
    parser.add_argument("--data", type=lambda path: Path(path).resolve(), help="the public sets")
    parser.add_argument("--repeats", type=int, default=repeats, help="seeds, or rounds of timing")
    parser.add_argument(
        "--also",
        type=lambda path: Path(path).resolve(),
        action="append",
        default=[],
        help="a file of your own",
    )
    parser.add_argument("--only", default="*", help="the sets to run, as a pattern")
    parser.add_argument("--peers", default=sys.executable, help="a Python that has the peers")
    parser.add_argument(
        "--earlier", type=os.path.abspath, help="an earlier seqkit, from pip install --target"
    )
    parser.add_argument("--avx2", action="store_true", help="as a processor with AVX2 and no bf16")
    options = parser.parse_args()
    if options.avx2 and not CAPPED:  # the libraries read these as they are imported
        os.execve(sys.executable, sys.orig_argv, os.environ | AVX2)
    by_name = {section.__name__: section for section in sections}
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for name in options.sections or by_name:
            print(f"\n## {by_name[name].__doc__}\n", flush=True)
            by_name[name](options)


def row(*cells):
    texts = (f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)


def header(*names):
    row(*names)
    row(*["---"] * len(names))


def in_turns(contenders, rounds, seconds=0.15):
    """Each function's time per call in each round. Taking turns shares out the machine's moods."""
    calls = {}
    for name, function in contenders.items():
        function()
        calls[name] = max(1, round(seconds / timed(function)))
    times = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, function in contenders.items():
            time.sleep(0.02)  # for the last one's threads to stop spinning
            times[name].append(timed(function, calls[name]))
    return times


def timed(function, calls=1):
    began = time.perf_counter()
    for _ in range(calls):
        function()
    return (time.perf_counter() - began) / calls


def spread(values, digits=3):
    """The median, and the range."""
    low, middle, high = (f"{pick(values):.{digits}g}" for pick in (min, statistics.median, max))
    return f"{middle} ({low}–{high})" if len(values) > 1 else middle


def mean(values, digits=4):
    deviation = f" ± {statistics.stdev(values):.{digits}f}" if len(values) > 1 else ""
    return f"{statistics.fmean(values):.{digits}f}{deviation}"


def ratios(theirs, ours):
    return [a / b for a, b in zip(theirs, ours, strict=True)]


class Finished(NamedTuple):
    seconds: float
    megabytes: float
    printed: str


def process(*command):
    """A whole process. A small launcher starts it, or its peak memory would begin at this one's."""
    launcher = (
        "import resource, subprocess, sys, time; began = time.perf_counter();"
        "status = subprocess.call(sys.argv[1:]);"
        "print(time.perf_counter() - began, resource.getrusage(-1).ru_maxrss / 1024);"
        "sys.exit(status)"
    )
    whole = [sys.executable, "-S", "-c", launcher, *map(str, command)]
    done = subprocess.run(whole, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    printed, _, cost = done.stdout.strip().rpartition("\n")
    return Finished(*map(float, cost.split()), printed)


def peer(options, name, *arguments):
    """A script in `peers/` as a process: what it printed as JSON, and its whole time."""
    done = process(options.peers, PEERS / f"{name}.py", *arguments)
    return json.loads(done.printed.splitlines()[-1]), done.seconds


def sets(options, kind):
    """The folders of one kind in the panel. Each has `train` and `test`, and perhaps `valid`."""
    return sorted((options.data / "panel" / kind).glob(options.only))


def paths(folder, suffix):
    keys = {"train": "data.path", "valid": "data.valid_path", "test": "data.test_path"}
    return {
        key: file for part, key in keys.items() if (file := folder / f"{part}{suffix}").exists()
    }


def release_in(folder):
    """The command of the seqkit in another folder."""
    return ["env", f"PYTHONPATH={folder}", *SEQKIT]


def train(task, settings, *arguments, command=SEQKIT):
    """`seqkit run` as a process: its metrics, with its whole time as "process"."""
    Path("job.yaml").write_text(f"task: {task}")
    options = (f"--set={key}={value}" for key, value in settings.items())
    done = process(*command, "run", "job.yaml", *options, *arguments, "--json")
    return json.loads(done.printed) | {"process": done.seconds, "megabytes": done.megabytes}


@functools.cache
def bundled(recipe):
    """A model of the default size. How long it trained makes no difference to its speed."""
    import seqkit

    return seqkit.run(recipe, ["train.max_seconds=3", "report=false"], progress=False)


def bundled_names():
    """Each distinct pair of a name and its language."""
    files = sorted(ROOT.glob("data/names/*"))
    pairs = ((name, path.stem) for path in files for name in path.read_text("utf-8").splitlines())
    return list(dict.fromkeys(pairs))


def seeds(task, settings, options):
    return [train(task, settings | {"train.seed": seed}) for seed in range(options.repeats)]
