"""A language model's settings."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field, field_validator

from seqkit.config import Config, Count, Positive, Share, TrainConfig
from seqkit.encoders.tokens import TokenData, TokenModel

NGRAM_TOKENS = 4_000_000  # of a longer text, the n-gram model reads the end


class LanguageData(TokenData):
    max_held_out: Count = 500_000

    SHARES: ClassVar = (0.9, 0.05, 0.05)
    MOST_HELD_OUT: ClassVar = float("inf")
    UNUSED_IN_READING: ClassVar = {"min_count"}

    @field_validator("group")
    @classmethod
    def _no_columns(cls, group: str | None) -> None:
        if group:
            raise ValueError(
                "a text has no columns; give its parts by data.valid_path and data.test_path"
            )


class LanguageModel(TokenModel):
    markov: Annotated[int, Field(ge=0, le=32)] = 0  # the defaults set it; earlier runs had none

    @field_validator("markov")
    @classmethod
    def _has_a_context(cls, markov: int) -> int:
        if markov == 1:
            raise ValueError("give 2 or more, or 0 for no n-gram model")
        return markov

    @field_validator("bidirectional")
    @classmethod
    def _forward_only(cls, bidirectional: bool) -> bool:
        if bidirectional:
            raise ValueError("a next-token model that read backwards would see its answer")
        return bidirectional


class LanguageTraining(TrainConfig):
    sampling: Literal["shuffled", "random", "balanced", "sequential"] = "sequential"
    optimizer: Literal["adamw", "adam", "sgd", "muon"] = "muon"
    lr: Positive = 0.02
    warmup: Share = 0.03
    decay: Literal["none", "linear", "cosine"] = "linear"


class LanguageConfig(Config):
    data: LanguageData = Field(default_factory=LanguageData)
    model: LanguageModel = Field(default_factory=LanguageModel)
    train: LanguageTraining = Field(default_factory=LanguageTraining)
