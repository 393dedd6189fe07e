"""The docs' commands and code run, and their references agree with the code."""

import re
import shlex
from pathlib import Path

import pytest
import typer.main
from PIL import Image
from support import LABELLED, POEM, ROOT, write, write_table

import seqkit
from seqkit.cli import app
from seqkit.config import known_keys, merge
from seqkit.recipes import parse_yaml
from seqkit.registry import TASKS
from seqkit.server.app import create_app

PAGES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/**/*.md")])
each_page = pytest.mark.parametrize("doc", PAGES, ids=lambda path: path.name)


@pytest.fixture
def a_readers_folder(monkeypatch):
    """The files that the docs speak of, with training cut to a moment and no port opened."""
    for name in ("tasks", "data", "examples"):
        Path(name).symlink_to(ROOT / name)
    for name in ("reviews.csv", "more-names.csv"):
        write_table(name, [("text", "label"), *LABELLED])
    write("book.txt", "\n".join(POEM))
    Image.new("L", (50, 50)).save("seven.png")

    training = {"max_seconds": 0.05, "threads": 1, "refit": False}
    brief = {"model": {"hidden": 8}, "train": training, "report": False}
    with_defaults = seqkit.Config.with_defaults
    monkeypatch.setattr(
        seqkit.Config, "with_defaults", lambda each, tuned: with_defaults(each, merge(tuned, brief))
    )
    monkeypatch.setattr(
        "seqkit.server.launch.serve", lambda service, access, _: create_app(service, access)
    )


@each_page
@pytest.mark.usefixtures("a_readers_folder")
def test_what_a_page_shows_runs(doc):
    names = {"__name__": "reader"}
    for language, block in re.findall(r"```(\w+)\n(.*?)```", doc.read_text("utf-8"), re.DOTALL):
        if language == "python":
            exec(block, names)
        elif language == "yaml":
            seqkit.load_config(parse_yaml(block, doc.name))
        for line in re.findall(r"^seqkit .*", block, re.MULTILINE) if language == "sh" else ():
            words = shlex.split(line, comments=True)[1:]
            if "train.processes=2" in words:  # other processes would not be cut short
                words += ["--set=train.max_seconds=0.05", "--set=model.hidden=8"]
            assert app(words, standalone_mode=False) is None, line


@each_page
def test_links_lead_somewhere(doc):
    for target in re.findall(r"\]\((?!http)([^)]+)\)", doc.read_text("utf-8")):
        name, _, anchor = target.partition("#")
        path = doc.parent / name if name else doc
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [each.lower().replace(" ", "-") for each in headings], target


def test_the_cli_reference_has_every_command_and_option():
    rows = re.findall(
        r"^\| `(\w+)[^`]*` \| (`--.*?) \|", (ROOT / "docs/cli.md").read_text("utf-8"), re.MULTILINE
    )
    documented = {name: set(re.findall(r"--[\w-]+", options)) for name, options in rows}
    assert documented == {
        name: {each.opts[0] for each in command.params if each.opts[0].startswith("--")}
        for name, command in typer.main.get_command(app).commands.items()
    }


def test_the_config_reference_has_every_key():
    cells = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/config.md").read_text("utf-8"), re.MULTILINE)
    documented = {key for cell in cells for key in re.findall(r"`(.*?)`", cell)}
    keys = {
        key for task in TASKS.entry_points for key in known_keys(TASKS.get(task).config_class())
    }
    assert documented == keys - {"data", "model", "train", "data.download"}


def test_every_public_name_exists_and_is_in_the_docs():
    text = "".join(path.read_text("utf-8") for path in PAGES)
    assert [name for name in seqkit.__all__ if name not in text or not getattr(seqkit, name)] == []
