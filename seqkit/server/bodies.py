"""What requests may hold. The bounds here are the server's limits."""

from typing import Annotated, Any

from pydantic import BaseModel, Field

from seqkit.config import Section
from seqkit.task.decoding import Decoding

BATCH_INPUTS = 1024
HISTORY_ROWS = 100_000
TEXT_CHARACTERS = 10_000

Text = Annotated[str, Field(max_length=TEXT_CHARACTERS)]
Row = dict[str, Any] | list[Any] | float | None
History = Annotated[list[Row], Field(min_length=1, max_length=HISTORY_ROWS)]


class Predict(Section):
    """Texts, sequences of vectors, or for a forecaster the rows of one history."""

    inputs: Annotated[list[Any], Field(max_length=HISTORY_ROWS)]
    top: Annotated[int, Field(ge=1, le=100)] | None = None
    min_confidence: Annotated[float, Field(ge=0, le=1)] | None = None


class Generate(Decoding):
    prefix: Text = ""
    k: Annotated[int, Field(ge=0, le=2000)] = 100
    beams: Annotated[int, Field(ge=1, le=16)] = 1
    samples: Annotated[int, Field(ge=1, le=16)] = 1
    top: Annotated[int, Field(ge=1, le=100)] | None = None
    stream: bool = Field(False, description="JSON Lines: each token as it comes, then the reply.")


class Score(Section):
    inputs: Annotated[list[Text], Field(max_length=BATCH_INPUTS)]
    per_token: bool = False


class Forecast(Section):
    history: History


class OpenStream(Section):
    history: History | None = None
    series: Annotated[str, Field(max_length=200)] | None = None


class Observe(Section):
    observations: Annotated[list[Row], Field(min_length=1, max_length=BATCH_INPUTS)]


class Results(BaseModel):
    version: str
    results: list[dict[str, Any]]


class Problem(BaseModel):
    error: str
