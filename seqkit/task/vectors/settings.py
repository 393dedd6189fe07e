"""The settings of a model of vectors, beyond those of its encoder."""

from typing import Any, ClassVar

from pydantic import Field, model_validator

from seqkit.config import Count
from seqkit.encoders.frames import FrameConfig, FrameData


class VectorData(FrameData):
    id: str | None = None
    time: str | None = None
    channels_first: bool = False
    images: bool = False
    size: tuple[Count, Count] | None = None

    UNUSED_IN_READING: ClassVar = {"channels_first", "size"}

    @model_validator(mode="before")
    @classmethod
    def _null_is_unset(cls, given: Any) -> Any:
        return (
            {k: v for k, v in given.items() if (k, v) != ("images", None)}
            if isinstance(given, dict)
            else given
        )


class VectorConfig(FrameConfig):
    data: VectorData = Field(default_factory=VectorData)
