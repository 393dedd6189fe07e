"""A trained seqkit name classifier, as a plain script would run it on ONNX Runtime.

python stock_names.py RUN INPUT OUTPUT
"""

import csv
import json
import os
import sys
import unicodedata
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime


def predictor(folder, threads=0):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(Path(folder, "model.onnx"), options)

    def scores(ids):
        feed = {"inputs": ids, "lengths": np.full(len(ids), ids.shape[1])}
        return session.run(["output"], feed)[0]

    state = json.loads(Path(folder, "task.json").read_bytes())
    numbers = {token: i for i, token in enumerate(state["vocab"]["tokens"], 4)}

    def predict(names):
        by_length, results = {}, [None] * len(names)
        for row, name in enumerate(names):
            letters = unicodedata.normalize("NFKD", name.casefold())
            ids = [2, *(numbers.get(c, 1) for c in letters if not unicodedata.combining(c)), 3]
            by_length.setdefault(len(ids), []).append((row, ids))
        for same in by_length.values():
            for start in range(0, len(same), 256):
                rows, ids = zip(*same[start : start + 256], strict=True)
                odds = np.exp(state["weights"] @ scores(np.array(ids, np.int32)))
                chances = odds / odds.sum(1, keepdims=True)
                best = np.argsort(-chances)[:, :3]
                tops = zip(
                    best.tolist(), np.take_along_axis(chances, best, 1).tolist(), strict=True
                )
                for row, (labels, shares) in zip(rows, tops, strict=True):
                    results[row] = [
                        (state["labels"][i], p) for i, p in zip(labels, shares, strict=True)
                    ]
        return results

    return predict


if __name__ == "__main__":
    run, source, target = sys.argv[1:]
    names = Path(source).read_text("utf-8").splitlines()
    with open(target, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(
            [name, *(cell for label, chance in top for cell in (label, round(chance, 6)))]
            for name, top in zip(names, predictor(run)(names), strict=True)
        )
