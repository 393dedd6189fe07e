"""Tags as spans and back, in the usual schemes, and Viterbi decoding."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from seqkit.arrays import Array

OUTSIDE = "O"
PLACES = "BIES"  # a token begins its span, is inside it, ends it, or is all of it
_SPAN_TAG = re.compile(r"[BIESMLU]([-_].+)?")


class Span(NamedTuple):
    label: str
    start: int
    end: int


def mark_spans(tags: Iterable[str]) -> bool:
    """Whether these tags are of a scheme such as BIO, and not plain labels such as `NOUN`."""
    inside = set(tags) - {OUTSIDE}
    prefixes = {tag[0] for tag in inside}
    return all(map(_SPAN_TAG.fullmatch, inside)) and bool(prefixes & {"B", "I"})


def spans_of(tags: Sequence[str]) -> list[Span]:
    """As the CoNLL script and seqeval read them: a tag that cannot go on a span begins one."""
    spans: list[Span] = []
    is_open = False
    for i, tag in enumerate(tags):
        if tag != OUTSIDE and is_open and tag[0] in "IMEL" and tag[2:] == spans[-1].label:
            spans[-1] = spans[-1]._replace(end=i + 1)
        elif tag != OUTSIDE:
            spans.append(Span(tag[2:], i, i + 1))
        is_open = tag[0] in "BIM"
    return spans


def places_in(span: Span) -> str:
    length = span.end - span.start
    return "S" if length == 1 else "B" + "I" * (length - 2) + "E"


def find_scheme(tagged: Iterable[Sequence[str]]) -> dict[str, str]:
    """How the data begins the tag at each place of a span, such as `I-` at its end."""
    seen = Counter(
        (place, tag[:2])
        for tags in tagged
        for span in spans_of(tags)
        for place, tag in zip(places_in(span), tags[span.start : span.end], strict=True)
    )
    scheme = {place: prefix for (place, prefix), _ in reversed(seen.most_common())}
    dash = next(iter(scheme.values()), "B-")[1:]
    return {
        "B": f"B{dash}",
        "I": f"I{dash}",
        "E": f"I{dash}",
        "S": scheme.get("B", f"B{dash}"),
    } | scheme


def tags_for(spans: Sequence[Span], length: int, scheme: Mapping[str, str]) -> list[str]:
    tags = [OUTSIDE] * length
    for before, span in zip([None, *spans], spans, strict=False):
        written = [scheme[place] + span.label for place in places_in(span)]
        if (
            before
            and (before.label, before.end) == (span.label, span.start)
            and written[0][0] == "I"
        ):
            written[0] = "B" + written[0][1:]  # IOB1 has a B only to part two spans of one label
        tags[span.start : span.end] = written
    return tags


def best_paths(scores: Array, lengths: Array) -> Array:
    """Viterbi decoding of scores [batch, steps, 1 + 4 * labels]: outside, then BIES for each label.

    Between spans, one best path serves all that may follow. So a step costs the number of tags,
    and not its square.
    """
    batch, steps, size = scores.shape
    place = (np.arange(size) - 1) % 4
    continues, closes = (place == 1) | (place == 2), np.flatnonzero(place >= 2)  # 0 counts as S
    begin = 1 + 4 * np.arange(size // 4)
    came_from = np.empty((steps, batch, size), np.int32)
    best = np.where(continues, -np.inf, scores[:, 0])
    last = np.empty((steps, batch), np.int32)  # the best tag to stop at, after each step
    for step in range(steps):
        last[step] = closes[best[:, closes].argmax(axis=1)]
        if step + 1 < steps:
            came_from[step + 1] = last[step, :, None]
            inside = begin + (best[:, 2::4] > best[:, 1::4])
            came_from[step + 1, :, 2::4] = came_from[step + 1, :, 3::4] = inside
            best = np.take_along_axis(best, came_from[step + 1], axis=1) + scores[:, step + 1]
    paths, rows = np.empty((batch, steps), int), np.arange(batch)
    tag = last[-1]
    for step in reversed(range(steps)):
        paths[:, step] = tag = np.where(lengths == step + 1, last[step], tag)
        tag = came_from[step, rows, tag] if step else tag
    return paths
