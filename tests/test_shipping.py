"""A model as one file, and the install that only uses models."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from support import ROOT, cli_json, wave_table, write_recipe, write_table

import seqkit
from seqkit import SeqkitError


def test_one_file_holds_the_model_and_is_checked_like_a_folder(classifier):
    path = seqkit.export(classifier, "model.seqkit")
    assert cli_json("predict", "--model", path, "abov") == classifier.predict("abov")
    with zipfile.ZipFile(path) as whole, zipfile.ZipFile("changed.seqkit", "w") as changed:
        for name in whole.namelist():
            changed.writestr(name, whole.read(name).replace(b"North", b"Nerth"))
    Path("cut.seqkit").write_bytes(path.read_bytes()[:-100])
    for name in ("changed.seqkit", "cut.seqkit"):
        with pytest.raises(SeqkitError, match="cut off"):
            seqkit.load(name)


def test_the_small_install_predicts_and_says_what_training_needs(classifier, forecaster):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "small"], check=True)
    python = Path("small", "Scripts" if os.name == "nt" else "bin", "python")
    install = [sys.executable, "-m", "pip", "--python", python, "install", "-q", "--no-compile"]
    subprocess.run([*install, "-r", ROOT / "requirements-predict.txt"], check=True)
    subprocess.run([*install, "--no-deps", ROOT], check=True)
    files = (path for path in Path("small").glob("[Ll]ib/**/*") if path.is_file())
    assert sum(path.stat().st_size for path in files) < 300e6

    def small(*arguments):
        done = subprocess.run([python, *arguments], capture_output=True, encoding="utf-8")
        return done.stdout + done.stderr

    predict = "-m", "seqkit", "predict", "--model"
    assert "North" in small(*predict, seqkit.export(classifier, "model.seqkit"), "rostov")
    history = write_table("history.csv", wave_table(30))
    assert "2024-01-02T06:00:00" in small(*predict, forecaster.folder, "--input", history)
    assert small("-c", "import seqkit.server.launch") == ""
    assert "training needs torch" in small("-m", "seqkit", "run", write_recipe())
