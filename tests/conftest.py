import os
import shutil

# One thread each: the tests run side by side, and their results must repeat.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import HealthCheck, settings
from support import LABELLED, POEM, chinese, sensor_windows, train, trips, wave_table

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=40,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SEQKIT_CACHE", str(tmp_path / ".cache"))


@pytest.fixture(scope="session")
def shelf(tmp_path_factory):
    return tmp_path_factory.mktemp("models")


@pytest.fixture(scope="session")
def classifier(shelf):
    return train("classify", LABELLED, out=shelf / "classify", epochs=8)


@pytest.fixture(scope="session")
def language_model(shelf):
    return train("lm", POEM, out=shelf / "lm", epochs=4)


@pytest.fixture(scope="session")
def forecaster(shelf):
    settings = {"data.lookback": 24, "data.horizon": 3}
    return train("forecast", wave_table(1500), settings, out=shelf / "forecast")


@pytest.fixture(scope="session")
def stateful_forecaster(shelf):
    settings = {"data.lookback": 8, "data.horizon": 3, "train.sampling": "sequential"}
    return train("forecast", wave_table(1500), settings, out=shelf / "stateful", batch_size=8)


@pytest.fixture(scope="session")
def vector_classifier(shelf):
    return train("vectors", sensor_windows(120), out=shelf / "vectors", epochs=8)


@pytest.fixture(scope="session")
def tagger(shelf):
    return train("tag", trips(300), out=shelf / "tag", epochs=8)


@pytest.fixture(scope="session")
def input_method(shelf):
    return train("hanzi", chinese(400), out=shelf / "hanzi", epochs=10)


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    path = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if not path:
        pytest.skip("needs Chromium on the PATH")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path) as browser,
    ):
        page = browser.new_page()
        page.set_default_timeout(10_000)
        errors = []
        page.on("pageerror", errors.append)
        yield page
        assert not errors
