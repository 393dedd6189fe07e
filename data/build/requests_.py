"""Requests to a voice assistant, generated from templates, with their intents and slots.

The underscore keeps this module from hiding the `requests` package.
"""

import random
import re
from pathlib import Path

from common import load_written, shuffled, write_lines

PER_INTENT = 500
GRAMMAR = load_written("requests")
CHOICE = re.compile(r"\(([^()]*)\)")


def expand(text: str, rng: random.Random) -> list[str]:
    """Settle each `(this|that|)`, innermost first, and split into words."""
    while CHOICE.search(text):
        text = CHOICE.sub(lambda match: rng.choice(match[1].split("|")), text)
    return text.split()


def generate(template: str, rng: random.Random) -> list[tuple[str, str]]:
    """The tokens of one request, each with its BIO tag."""
    tagged, used = [], set()
    for word in expand(f"{GRAMMAR['opening']} {template} {GRAMMAR['closing']}", rng):
        if not word.startswith("{"):
            tagged.append((word, "O"))
            continue
        slot = word.strip("{}")
        values = GRAMMAR["values"][GRAMMAR["aliases"].get(slot, slot)].split(",")
        value = rng.choice([value for value in values if value not in used])
        used.add(value)
        tokens = expand(value, rng)
        tagged += [(token, f"{'I' if i else 'B'}-{slot}") for i, token in enumerate(tokens)]
    return tagged


def build(out: Path) -> None:
    rng = random.Random(0)
    requests = {}
    for intent, templates in GRAMMAR["intents"].items():
        goal = len(requests) + PER_INTENT
        while len(requests) < goal:
            tagged = generate(rng.choice(templates.splitlines()), rng)
            requests.setdefault(" ".join(token for token, _ in tagged), (intent, tagged))
    table, conll = ["text,label"], []
    for text in shuffled(requests):
        intent, tagged = requests[text]
        table.append(f"{text},{intent}")
        conll += [*map("\t".join, tagged), ""]
    write_lines(out / "requests-intents.csv", table)
    write_lines(out / "requests-slots.conll", conll)
