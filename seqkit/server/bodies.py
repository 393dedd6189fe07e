"""What requests may hold. The bounds here are the server's limits."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from seqkit.config import Section
from seqkit.contract.abilities import Decoding
from seqkit.errors import SeqkitError

BATCH_INPUTS = 1024
HISTORY_ROWS = 100_000
TEXT_CHARACTERS = 10_000


def rows_of_one_kind(rows: list[Any]) -> list[Any]:
    if len({type(row) if isinstance(row, dict | list) else None for row in rows}) > 1:
        raise SeqkitError("the rows must be all objects, all lists, or all numbers")
    return rows


Text = Annotated[str, Field(max_length=TEXT_CHARACTERS)]
Row = dict[str, Any] | list[Any] | float | None
History = Annotated[
    list[Row], Field(min_length=1, max_length=HISTORY_ROWS), AfterValidator(rows_of_one_kind)
]


class _Body(Section):
    model_config = ConfigDict(defer_build=False)  # or the first request builds it, with a warning


class Options(_Body):
    """Those of `predict`. A model refuses one that it does not take."""

    top: Annotated[int, Field(ge=1, le=100)] | None = None
    min_confidence: Annotated[float, Field(ge=0, le=1)] | None = None
    explain: bool | None = None
    horizon: Annotated[int, Field(ge=1, le=1000)] | None = None
    quantiles: Annotated[list[float], Field(max_length=20)] | None = None

    def given(self, *others: str) -> dict[str, Any]:
        names = self.model_fields_set.intersection([*_OPTIONS, *others])
        return {
            name: value
            for name in names
            if (value := getattr(self, name)) is not None and value is not False
        }


_OPTIONS = list(Options.model_fields)


class Predict(Options):
    """Texts, sequences of vectors, or for a forecaster the rows of one history."""

    inputs: Annotated[list[Any], Field(max_length=HISTORY_ROWS)]


class Forecast(Options):
    history: History
    future: History | None = None


class Upload(Options):
    name: Annotated[str, Field(max_length=200, description="The file's name, for its extension.")]


class Generate(Decoding):
    model_config = _Body.model_config

    prefix: Text = ""
    k: Annotated[int, Field(ge=0, le=2000)] = 100
    beams: Annotated[int, Field(ge=1, le=16)] = 1
    samples: Annotated[int, Field(ge=1, le=16)] = 1
    top: Annotated[int, Field(ge=1, le=100)] | None = None
    stream: bool = Field(False, description="JSON Lines: each token as it comes, then the reply.")


class Score(_Body):
    inputs: Annotated[list[Text], Field(max_length=BATCH_INPUTS)]
    per_token: bool = False
    line: bool = False


class OpenStream(_Body):
    history: History | None = None
    series: Annotated[str, Field(max_length=200)] | None = None


class Observe(_Body):
    observations: Annotated[list[Row], Field(min_length=1, max_length=BATCH_INPUTS)]


class Results(BaseModel):
    version: str
    results: list[dict[str, Any]]
    notices: list[str] = Field([], description="What had to be done to the input.")


class Problem(BaseModel):
    error: str
