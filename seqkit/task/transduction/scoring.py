"""Error rates of whole outputs and of their symbols."""

from collections.abc import Sequence

from seqkit.contract.parts import Metrics


def edit_distance(first: Sequence[str], second: Sequence[str]) -> int:
    if first == second:
        return 0
    row = list(range(len(second) + 1))
    for i, a in enumerate(first, 1):
        diagonal, row[0] = row[0], i
        for j, b in enumerate(second, 1):
            diagonal, row[j] = row[j], min(row[j] + 1, row[j - 1] + 1, diagonal + (a != b))
    return row[-1]


def error_rates(
    outputs: Sequence[Sequence[str]], right: Sequence[Sequence[Sequence[str]]]
) -> Metrics:
    """Each output is held against the nearest of its right ones."""
    nearest = [
        min((edit_distance(output, target), len(target)) for target in targets)
        for output, targets in zip(outputs, right, strict=True)
    ]
    return {
        "word_error_rate": sum(distance > 0 for distance, _ in nearest) / len(nearest),
        "symbol_error_rate": sum(distance for distance, _ in nearest)
        / sum(length for _, length in nearest),
    }
