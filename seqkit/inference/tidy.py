"""Results as flat rows, for files and data frames, and as a picture in a notebook."""

import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from types import NoneType
from typing import TYPE_CHECKING, Any, Self

from seqkit.contract.abilities import Plotting
from seqkit.contract.figures import Figure, Table
from seqkit.contract.parts import Result

if TYPE_CHECKING:
    from seqkit.inference.model import Model

_SHOWN_ROWS = 12


def as_columns(results: Sequence[Mapping[str, Any]], prefix: str = "") -> dict[str, list[Any]]:
    """Flat columns, such as `top_1_label` and `lower_roll`. Other lists stay as they are."""
    columns: dict[str, list[Any]] = {}
    fullest_first = sorted(dict.fromkeys(map(tuple, results)), key=len, reverse=True)
    for key in dict.fromkeys(itertools.chain.from_iterable(fullest_first)):
        values = [result.get(key) for result in results]
        kinds = set(map(type, values)) - {NoneType}
        if kinds and all(issubclass(kind, dict) for kind in kinds):
            columns |= as_columns([each or {} for each in values], f"{prefix}{key}_")
        elif key == "top" and kinds == {list} and _hold_dicts(filter(None, values)):
            ranks = itertools.zip_longest(*(each or () for each in values), fillvalue={})
            for rank, entries in enumerate(ranks, 1):
                columns |= as_columns(entries, f"{prefix}top_{rank}_")
        else:
            columns[f"{prefix}{key}"] = values
    return columns


def _hold_dicts(lists: Iterable[list[Any]]) -> bool:
    return set(map(type, itertools.chain.from_iterable(lists))) <= {dict}


def results_frame(results: list[Result], inputs: Any, row_for_each_input: bool) -> Any:
    """A pandas frame keeps the inputs' index. Times in ISO 8601 become dates."""
    columns = as_columns(results)
    first = str(columns.get("time", [None])[0])
    dated = re.match(r"\d{4}-\d\d-\d\d", first)
    if type(inputs).__module__.partition(".")[0] == "pandas":
        import pandas as pd

        frame = pd.DataFrame(
            columns, inputs.index if row_for_each_input and len(inputs) == len(results) else None
        )
        if dated:
            zones = [
                getattr(each, "tz", None)
                for each in (
                    inputs.index,
                    *getattr(inputs, "dtypes" if inputs.ndim == 2 else "none", ()),
                )
            ]
            frame["time"] = pd.to_datetime(frame["time"], format="ISO8601", utc=_has_offset(first))
            frame["time"] = (
                frame["time"].dt.tz_convert(next(filter(None, zones)))
                if any(zones)
                else frame["time"]
            )
        return frame
    import polars as pl

    table = pl.DataFrame(columns, strict=False)
    if not dated:
        return table
    zone = next(
        filter(None, (getattr(each, "time_zone", None) for each in getattr(inputs, "dtypes", ()))),
        "UTC",
    )
    times = pl.col("time").str
    return table.with_columns(
        times.to_date()
        if len(first) == 10
        else times.to_datetime(time_zone=zone if _has_offset(first) else None)
    )


def _has_offset(time: str) -> bool:
    return re.search(r"T.*[+-]\d\d:\d\d$", time) is not None


class Results(list[Result]):
    """A list that shows itself in a notebook, as a table and any plots of the task."""

    _asked: tuple[Model, Any, Mapping[str, Any]] | None = None

    def of(self, model: Model, inputs: Any, options: Mapping[str, Any]) -> Self:
        self._asked = model, inputs, options
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)

    def _repr_html_(self) -> str:
        from seqkit.report.pages import fragment

        columns = as_columns(self[:_SHOWN_ROWS])
        rows = [*map(list, zip(*columns.values(), strict=True))]
        title = (
            f"The first {len(rows)} of {len(self):,} results"
            if len(self) > len(rows)
            else "Results"
        )
        figures: list[Figure] = [Table(title, [*columns], rows)]
        if self._asked and isinstance(task := self._asked[0].task, Plotting):
            figures = [
                *task.plot(self._asked[0].engine, self._asked[1], **self._asked[2])[:4],
                *figures,
            ]
        return fragment("", [], figures)
