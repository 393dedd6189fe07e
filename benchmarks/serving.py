"""The server on loopback, under load from wrk (which must be on the PATH)."""

import json
import re
import shutil
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import numpy as np
import psutil
from harness import ROOT, SEQKIT, bundled, bundled_names, header, main, process, ratios, row, spread

import seqkit

REQUESTS = """
local names = {}
for line in io.lines("names.txt") do names[#names + 1] = line end
request = function()
  local body = '{"inputs": ["' .. names[math.random(#names)] .. '"]}'
  return wrk.format("POST", "/predict", {["Content-Type"] = "application/json"}, body)
end
done = function(summary, latency)
  local e = summary.errors
  local failures = e.connect + e.read + e.write + e.status + e.timeout
  print(summary.requests, summary.duration, latency:percentile(99), failures)
end
"""


@contextmanager
def serving(*command):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with (
        subprocess.Popen([*map(str, command), str(port)], stderr=subprocess.DEVNULL) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as client,
    ):
        try:
            for _ in range(600):
                with suppress(httpx.TransportError):
                    client.get("/health")
                    break
                time.sleep(0.1)
            client.process = psutil.Process(server.pid)
            yield client
        finally:
            server.terminate()


def load(client, seconds):
    """Single names on 32 connections: requests, requests a second, p99 in ms, and failures."""
    names = (name for name, _ in bundled_names())
    Path("names.txt").write_text("\n".join(name for name in names if name.isalpha()))
    Path("load.lua").write_text(REQUESTS)
    printed = subprocess.check_output(
        ["wrk", "-t1", "-c32", f"-d{seconds}s", "-sload.lua", str(client.base_url)]
    )
    requests, microseconds, p99, failures = map(float, printed.splitlines()[-1].split())
    return requests, requests / microseconds * 1e6, p99 / 1e3, failures


def throughput(options):
    """Single names, 32 connections"""
    folder = bundled("names").folder
    stock = [sys.executable, ROOT / "benchmarks/peers/stock_server.py", folder]
    with serving(*stock) as plain, serving(*SEQKIT, "serve", "--model", folder, "--port") as ours:
        found = np.array(
            [[load(each, 3) for each in (plain, ours)] for _ in range(options.repeats)]
        )
        header("", "requests a second", "p99, ms", "failures")
        for name, each in zip(
            ("FastAPI on ONNX Runtime", "seqkit"), found.swapaxes(0, 1), strict=True
        ):
            row(name, spread(each[:, 1], 4), spread(each[:, 2]), each[:, 3].sum())
        print(f"\nRatio: {spread(ratios(found[:, 1, 1], found[:, 0, 1]), 2)}")
        before, served = ours.process.memory_info().rss, 0
        while served < 200_000:
            served += load(ours, 5)[0]
        after = ours.process.memory_info().rss
        print(f"{served:,.0f} more requests: {before / 2**20:.1f} to {after / 2**20:.1f} MB")


def switches(options):
    """20 switches and 5 bad models under load"""
    source, delays, results = bundled("names").folder, [], []
    shutil.copytree(source, "runs/live/001")
    with serving(*SEQKIT, "serve", "--task=live", "--port") as client:
        loading = threading.Thread(target=lambda: results.extend(load(client, 20)))
        loading.start()
        for number in range(2, 27):
            shutil.copytree(source, "next")
            if bad := number % 5 == 0:
                Path("next/model.onnx").write_bytes((source / "model.onnx").read_bytes()[:9999])
            Path("next").rename(f"runs/live/{number:03}")
            began = time.perf_counter()
            while not bad and int(client.get("/health").json()["version"]) < number:
                time.sleep(0.02)
            time.sleep(0.5) if bad else delays.append(time.perf_counter() - began)
        in_time = loading.is_alive()
        loading.join()
        counts = re.findall(
            r"^seqkit_model_(\w+)_total (\d+)", client.get("/metrics").text, re.MULTILINE
        )
    print(f"{dict(counts)}; all under load: {in_time}; seconds to switch: {spread(delays, 2)}")
    print(f"{results[0]:,.0f} requests, {results[3]:.0f} failed")


def learning(options):
    """The ship through a change of sea state"""
    ship, sea = seqkit.run("ship", progress=False).folder, ROOT / "data/ship-changing-sea.csv"
    plot = f"--plot={ROOT / 'docs/changing-sea.png'}"
    print(
        json.loads(
            process(sys.executable, ROOT / "examples/changing_sea.py", ship, sea, plot).printed
        )
    )


def while_learning(options):
    """One observation at a time, while the learner works and while there is none"""
    ship, sea = seqkit.run("ship", progress=False).folder, ROOT / "data/ship-changing-sea.csv"
    rows = np.loadtxt(sea, delimiter=",", skiprows=1)[:, 1:].tolist()
    p99 = {False: [], True: []}
    for turn in range(2 * options.repeats):
        learn, times, seen = turn % 2 == 1, [], Counter()
        shutil.copytree(ship, f"runs/sea{turn}/001")
        with serving(
            *SEQKIT, "serve", f"--task=sea{turn}", *["--learn"] * learn, "--port"
        ) as client:
            path = "/streams/" + client.post("/streams").json()["stream"]
            client.post(path, json={"observations": rows[1500:2500]})
            for observation in rows[2500:4000]:
                began = time.perf_counter()
                reply = client.post(path, json={"observations": [observation]})
                times.append(time.perf_counter() - began)
                seen[reply.json()["version"]] += 1
                time.sleep(0.005)
        p99[learn].append(1e3 * np.percentile(times, 99))
        assert (len(seen) > 1) == learn
    print(f"p99, ms: {spread(p99[False])} without learning, {spread(p99[True])} with;")
    print(f"ratio {spread(ratios(p99[True], p99[False]), 2)}")


if __name__ == "__main__":
    main(__doc__, [throughput, switches, learning, while_learning])
