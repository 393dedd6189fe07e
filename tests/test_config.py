from pathlib import Path

import pytest
from support import ROOT, write

import seqkit
from seqkit import SeqkitError, load_config


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("train: {lr: nan}", "train.lr: should be a finite number"),
        ("train: {lr: .inf}", "train.lr"),
        ("train: {lr: -1}", "train.lr: should be greater than 0"),
        ("model: {hiden: 64}", "model.hiden: unknown key; did you mean 'hidden'"),
        ("model: {lr: 0.1}", "did you mean 'train.lr'"),
        ("modle: {}", "did you mean 'model'"),
        ("model: {layers: true}", "model.layers"),
        ("model: {layers: 1.5}", "model.layers"),
        ("model: 3", "model: should be a group"),
        ("train: {optimizer: adamm}", "did you mean 'adam'"),
        ("train: {threads: many}", "train.threads"),
        ("data: {split: [0.5, 0.1, 0.1]}", "data.split: give three shares"),
        ("train:\n  lr: 0.1\n  lr: 0.2", 'line 4: found duplicate key "lr"'),
        ("train: [", "job.yaml, line"),
        ("a: " + "[" * 40 + "]" * 40, "nesting"),
        ("a: &a [1]\nb: [" + "*a," * 30 + "]", "aliases"),
    ],
)
def test_a_mistake_is_refused_by_key(text, message):
    with pytest.raises(SeqkitError, match=message):
        load_config(write("job.yaml", f"task: names\n{text}"))


def test_yaml_means_what_people_mean():
    config = load_config(write("job.yaml", "task: names\ntrain: {lr: 1e-3}\ndata: {label: NO}"))
    assert (config.train.lr, config.data.label) == (0.001, "NO")


def test_an_unknown_task_or_recipe_gets_a_suggestion():
    with pytest.raises(SeqkitError, match="did you mean 'names'"):
        load_config({"task": "nmes"})
    with pytest.raises(SeqkitError, match="did you mean 'pinyin'"):
        load_config("pinyn")


def test_paths_are_relative_to_the_file_and_in_set_to_the_working_folder():
    recipe = write("deep/job.yaml", "task: names\ndata: {path: a.tsv}")
    config = load_config(recipe, ["data.test_path=b.tsv", "model.hidden=7", "data.separator=,"])
    assert config.data.path == Path("deep/a.tsv").resolve()
    assert config.data.test_path == Path("b.tsv").resolve()
    assert (config.model.hidden, config.data.separator) == (7, ",")


def test_defaults_never_override_the_user():
    config = load_config({"task": "lm", "model": {"hidden": 128}})
    tuned = config.with_defaults({"model": {"hidden": 512, "layers": 3}})
    assert (tuned.model.hidden, tuned.model.layers) == (128, 3)


def test_a_bidirectional_language_model_is_refused():
    with pytest.raises(SeqkitError, match=r"model\.bidirectional.*see its answer"):
        load_config({"task": "lm", "model": {"bidirectional": True}})


@pytest.mark.parametrize("recipe", sorted(ROOT.glob("tasks/**/*.yaml")), ids=lambda path: path.stem)
def test_each_bundled_recipe_is_found_by_name_and_fits_its_data(recipe):
    config = load_config(recipe.stem)
    assert config == load_config(recipe)
    if not config.data.download:
        assert seqkit.check(config)["training"]["batches in each"] > 0
