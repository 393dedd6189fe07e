"""Which words or letters decided an answer, found by leaving each one out."""

import re
from typing import Any

import numpy as np

from seqkit.contract.composed import Composed
from seqkit.contract.engine import Engine
from seqkit.data.batch import OUTPUT
from seqkit.encoders.tokens import word_pattern

_MOST_STRETCHES = 200
_LONGEST_BY_LETTER = 24


def explanations(parts: Composed, engine: Engine, text: str, unit: str) -> list[dict[str, Any]]:
    """Each stretch with its weight: how far the answer's score falls without it.

    For a label, that score is its log-odds. For a number, it is in standard deviations.
    """
    by_letter = unit == "char" and len(text) <= _LONGEST_BY_LETTER
    spans = [
        match.span()
        for match in (re.compile(r"\S") if by_letter else word_pattern()).finditer(text)
    ]
    size = len(spans) // _MOST_STRETCHES + 1
    spans = [(spans[i][0], spans[i : i + size][-1][1]) for i in range(0, len(spans), size)]
    outputs = parts.outputs(engine, [text, *(text[:start] + text[end:] for start, end in spans)])[
        OUTPUT
    ]
    if 0 in outputs.problems:
        return []
    scores = parts.target.ensemble.blend(outputs.scores).astype(float)
    answer = int(scores[0].argmax())
    support = scores[:, answer]
    if parts.target.loss == "cross_entropy":
        support = support - np.logaddexp.reduce(np.delete(scores, answer, 1), axis=1)
    support[list(outputs.problems)] = 0  # nothing is left to judge
    return [
        {
            "text": text[start:end],
            "start": start,
            "end": end,
            "weight": round(float(support[0] - without), 4),
        }
        for (start, end), without in zip(spans, support[1:], strict=True)
    ]
