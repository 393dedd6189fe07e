"""Results as JSON, even where a task has left numpy's numbers in them."""

import json
from typing import Any


def plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


as_json = json.JSONEncoder(ensure_ascii=False, default=plain).encode
