"""A tagger's settings."""

from typing import Literal

from pydantic import Field

from seqkit.config import Count, Share
from seqkit.encoders.text_settings import (
    Order,
    TextEncoderConfig,
    TextEncoderData,
    TextEncoderModel,
)


class TagData(TextEncoderData):
    unit: Literal["char", "word"] = "word"
    keep_case: bool = True
    min_count: Count = 2


class TagModel(TextEncoderModel):
    boundaries: bool = False
    spelling: bool = True
    hidden: Count = 96
    dropout: Share = 0.4
    token_dropout: Share = 0.08
    embedding: Count = 128
    ngrams: Order = 0
    markov: Order = 0


class TagConfig(TextEncoderConfig):
    data: TagData = Field(default_factory=TagData)
    model: TagModel = Field(default_factory=TagModel)
