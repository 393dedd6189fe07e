"""Bounds on input, far above real use. docs/formats.md lists them."""

from seqkit.errors import SeqkitError

LINE_CHARACTERS = 10_000_000
EXAMPLE_STEPS = 100_000
CLASSES = 10_000
VOCAB_TOKENS = 500_000
CORPUS_TOKENS = 10_000_000
GENERATED_TOKENS = 100_000
BEAMS = 1_000
SAMPLES = 1_000
RECIPE_CHARACTERS = 100_000
RECIPE_DEPTH = 16
RECIPE_ALIASES = 20
UNPACKED_BYTES = 4 * 2**30
SERIES_INPUTS = 10_000
TABLE_COLUMNS = 100_010
FORECAST_STEPS = 10_000
TRANSDUCED_STEPS = 500
TRANSDUCED_BEAMS = 100
CATEGORIES = 100


def check(amount: int, limit: int, what: str, advice: str = "") -> None:
    if amount > limit:
        raise SeqkitError(f"{what}: {amount:,} is over the limit of {limit:,}. {advice}".strip())
