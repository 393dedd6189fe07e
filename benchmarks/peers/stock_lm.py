"""A competent plain script: a stateful character model in stock torch. Prints its losses."""

import argparse
import json
from pathlib import Path

import torch
from torch import nn

CELLS = {"rnn": nn.RNN, "gru": nn.GRU, "lstm": nn.LSTM}


class CharModel(nn.Module):
    def __init__(self, tokens, cell, hidden, dropout=0.0, embedding=64):
        super().__init__()
        self.embed = nn.Embedding(tokens, embedding)
        self.rnn = CELLS[cell](embedding, hidden)
        self.head = nn.Sequential(nn.Dropout(dropout), nn.Linear(hidden, tokens))

    def forward(self, ids, state=None):
        outputs, state = self.rnn(self.embed(ids), state)
        return self.head(outputs), state


def step(model, optimizer, x, y, state=None, bf16=False):
    with torch.autocast(x.device.type, torch.bfloat16, enabled=bf16):
        scores, state = model(x, state)
    loss = nn.functional.cross_entropy(scores.float().flatten(0, 1), y.flatten())
    optimizer.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()
    return tuple(part.detach() for part in state) if isinstance(state, tuple) else state.detach()


def columns(ids, count):
    return ids[: len(ids) // count * count].view(count, -1).T.contiguous()


@torch.no_grad()
def evaluate(model, ids):
    rows = columns(ids, 32)
    return nn.functional.cross_entropy(
        model.eval()(rows[:-1])[0].flatten(0, 1), rows[1:].flatten()
    ).item()


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("text", type=Path)
    for name, default in {
        "cell": "lstm",
        "hidden": 384,
        "epochs": 3,
        "lr": 0.01,
        "seed": 0,
    }.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    parser.add_argument("--bf16", action="store_true")
    options = parser.parse_args()
    torch.manual_seed(options.seed)
    text = options.text.read_text()
    numbers = {token: i for i, token in enumerate(sorted(set(text)))}
    ids = torch.tensor([numbers[token] for token in text])
    valid, train, test = ids.tensor_split([int(len(ids) * 0.05), int(len(ids) * 0.9)])

    model, rows = CharModel(len(numbers), options.cell, options.hidden), columns(train, 32)
    optimizer = torch.optim.AdamW(model.parameters(), options.lr, weight_decay=0.1, fused=True)
    starts = range(0, len(rows) - 64, 64)
    total = len(starts) * options.epochs
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda done: min((done + 1) / (0.03 * total), (total - done) / (0.97 * total))
    )
    for _ in range(options.epochs):
        state = None
        for at in starts:
            x, y = rows[at : at + 64], rows[at + 1 : at + 65]
            state = step(model.train(), optimizer, x, y, state, options.bf16)
            schedule.step()
        valid_loss = evaluate(model, valid)
    print(json.dumps({"valid": valid_loss, "test": evaluate(model, test)}))


if __name__ == "__main__":
    main()
