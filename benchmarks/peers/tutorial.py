"""The tutorial recipe: one-hot letters, a GRU of 128, one name a step, Adam, four epochs."""

import random
import string
import time
import unicodedata

import torch
from torch import nn

LETTERS = string.ascii_letters + " .,;'"


def one_hot(name):
    ids = [LETTERS.index(c) for c in unicodedata.normalize("NFD", name) if c in LETTERS]
    return nn.functional.one_hot(torch.tensor(ids or [52]), len(LETTERS)).float()


def tutorial(texts, labels, seed):
    """A function that predicts, and the seconds that training took."""
    torch.manual_seed(seed)
    torch.set_num_threads(1)  # faster than two, for one name at a time
    names = sorted(set(labels))
    gru, head = nn.GRU(len(LETTERS), 128), nn.Linear(128, len(names))
    optimizer = torch.optim.Adam([*gru.parameters(), *head.parameters()], 0.001, fused=True)
    rows = [
        (one_hot(x), torch.tensor([names.index(y)])) for x, y in zip(texts, labels, strict=True)
    ]
    began, rng = time.perf_counter(), random.Random(seed)
    for _ in range(4):
        for x, y in rng.sample(rows, len(rows)):
            optimizer.zero_grad()
            nn.functional.cross_entropy(head(gru(x)[1]), y).backward()
            optimizer.step()

    @torch.no_grad()
    def predict(texts):
        return [names[head(gru(one_hot(text))[1]).argmax()] for text in texts]

    return predict, time.perf_counter() - began
