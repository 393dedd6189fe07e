"""A trained seqkit name classifier, as a plain script would run it: in torch, or exported.

python stock_names.py RUN torch|onnx INPUT OUTPUT
"""

import csv
import json
import os
import sys
import unicodedata
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np


def torch_scores(folder):
    """The same weights in torch.nn's own modules. A batch's rows are of one length."""
    import torch
    import yaml
    from safetensors.torch import load_file
    from torch import nn

    w = load_file(folder / "model.safetensors")
    hidden, embedding = w["backbone.rnn.weight_hh_l0"].shape[1], w["input.embedding.weight"]
    lstm = nn.LSTM(embedding.shape[1], hidden, bidirectional=True, batch_first=True).eval()
    lstm.load_state_dict({k[13:]: own for k, own in w.items() if k.startswith("backbone.rnn.")})
    factors, (keys, order) = w["head.chains.factors"], w["head.chains.keys"].sort()
    table = w["head.chains.table"][order].float()
    counts = torch.tensor(json.loads((folder / "task.json").read_bytes())["counts"]) + 1
    balance = yaml.safe_load((folder / "config.yaml").read_text())["train"]["balance"]
    prior = (counts / counts.sum()).log() * (1 - balance)

    @torch.inference_mode()
    def scores(rows):
        ids = torch.from_numpy(rows).long()
        pooled = lstm(nn.functional.embedding(ids, embedding))[0].amax(1)
        grams = nn.functional.pad(ids, (len(factors) - 1, 0)).unfold(1, len(factors), 1).flip(2)
        wanted = ((grams + 1) * factors).cumsum(2).flatten(1)
        nearest = torch.searchsorted(keys, wanted).clamp(max=len(keys) - 1)
        chains = nn.functional.embedding_bag(nearest * (keys[nearest] == wanted), table, mode="sum")
        chains += (ids.shape[1] - 1) * w["head.chains.each_token"] + prior
        recurrent = nn.functional.linear(pooled, w["head.linear.weight"], w["head.linear.bias"])
        return torch.stack([recurrent, chains], 1).numpy()

    return scores


def onnx_scores(folder):
    import onnxruntime

    session = onnxruntime.InferenceSession(folder / "model.onnx")
    return lambda ids: session.run(
        None, {"inputs": ids, "lengths": np.full(len(ids), ids.shape[1])}
    )[0]


def predictor(folder, engine):
    scores = {"torch": torch_scores, "onnx": onnx_scores}[engine](Path(folder))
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
    run, engine, source, target = sys.argv[1:]
    names = Path(source).read_text("utf-8").splitlines()
    with open(target, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(
            [name, *(cell for label, chance in top for cell in (label, round(chance, 6)))]
            for name, top in zip(names, predictor(run, engine)(names), strict=True)
        )
