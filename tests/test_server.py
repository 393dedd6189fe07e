import asyncio
import functools
import http.server
import json
import shutil
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
import pytest
from playwright.sync_api import expect
from support import COMMAND, LABELLED, ROOT, cli, train, wait_for, wave_table, write_table

import seqkit
from seqkit.server import batching
from seqkit.testing import assert_same
from seqkit.workflows import service as services


@contextmanager
def serving(*arguments):
    command = [*COMMAND, "serve", "--port=0", *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = process.stderr.readline().split()[-1]
            with httpx.Client(base_url=url, timeout=30, trust_env=False) as client:
                yield client
        finally:
            process.terminate()
            told = process.stderr.read()
    assert "Traceback" not in told
    assert "secret" not in told


@pytest.fixture(scope="module")
def labels(classifier):
    with serving("--model", classifier.folder) as client:
        yield client


def test_predictions_match_python_and_name_their_version(labels, classifier):
    reply = labels.post("/predict", json={"inputs": ["secretov", "", None], "top": 2}).json()
    assert reply == {
        "version": "classify",
        "results": classifier.predict(["secretov", "", ""], top=2),
    }
    assert labels.get("/health").json()["status"] == "ok"
    assert "/predict" in labels.get("/openapi.json").json()["paths"]
    assert (
        'seqkit_request_seconds_count{route="/predict",status="200"}' in labels.get("/metrics").text
    )


@pytest.mark.parametrize(
    ("request_", "status", "message"),
    [
        ({"json": {"inputs": ["a"] * 1025}}, 422, "limit of 1,024"),
        ({"json": {"inputs": [["a"]]}}, 422, "reads texts"),
        ({"json": {"input": "a"}}, 422, "inputs"),
        ({"content": "{", "headers": {"Content-Type": "application/json"}}, 422, "JSON"),
        ({"content": iter([b" " * 2**20] * 5)}, 413, "limit"),
        (
            {"json": {"inputs": []}, "headers": {"Origin": "https://elsewhere.example"}},
            403,
            "Origin",
        ),
        ({"json": {"inputs": []}, "headers": {"Origin": "null"}}, 403, "Origin"),
        ({"json": {"inputs": []}, "headers": {"Host": "rebound.example"}}, 403, "Host"),
    ],
)
def test_a_bad_request_gets_a_clear_reply(labels, request_, status, message):
    response = labels.post("/predict", **request_)
    assert response.status_code == status
    assert message in response.json()["error"]


def test_a_key_guards_all_but_health_and_own_sites_can_be_admitted(classifier):
    allowed = ["--allow-origin=https://own.example", "--allow-host=api.example"]
    with serving("--model", classifier.folder, "--api-key=secret", *allowed) as client:
        post = functools.partial(client.post, "/predict", json={"inputs": ["ab"]})
        assert client.get("/health").is_success
        assert {post().status_code, post(headers={"Authorization": "Bearer no"}).status_code} == {
            401
        }
        own = {"Origin": "https://own.example", "Host": "api.example"}
        assert client.options(
            "/predict", headers=own | {"Access-Control-Request-Method": "POST"}
        ).is_success
        response = post(headers=own | {"Authorization": "Bearer secret"})
        assert response.raise_for_status().headers["access-control-allow-origin"] == own["Origin"]


def test_generation_can_be_streamed_and_the_page_shows_it(language_model, page):
    with serving("--model", language_model.folder) as client:
        ask = {"prefix": "the", "k": 8}
        whole = client.post("/generate", json=ask).json()
        *tokens, last = map(
            json.loads, client.post("/generate", json=ask | {"stream": True}).iter_lines()
        )
        assert last == whole
        assert "".join(own["token"] for own in tokens) == whole["results"][0]["continuation"]
        assert client.post("/generate", json={"k": 10**6}).status_code == 422
        assert client.post("/generate", json={"prefix": "☃", "stream": True}).status_code == 422
        assert client.post("/score", json={"inputs": ["the"]}).json()[
            "results"
        ] == language_model.score("the")
        page.goto(str(client.base_url))
        page.locator("#line input").fill("the do")
        expect(page.locator("#results p").first).to_contain_text("the dog")


def test_a_stream_matches_a_whole_history_and_the_page_plots_it(stateful_forecaster, page):
    table = wave_table(20)
    rows = [dict(zip(table, own, strict=True)) for own in zip(*table.values(), strict=True)]
    with serving("--model", stateful_forecaster.folder) as client:
        whole = client.post("/forecast", json={"history": rows}).json()
        path = "/streams/" + client.post("/streams", json={"history": rows[:5]}).json()["stream"]
        assert (
            client.post(path, json={"observations": [rows[5], {"level": "secret"}]}).status_code
            == 422
        )
        replies = [client.post(path, json={"observations": [row]}).json() for row in rows[5:]]
        assert_same(replies[-1], whole, "the stream differs")
        assert client.delete(path).status_code == 204
        assert client.post(path, json={"observations": rows}).status_code == 404
        history = str(write_table("history.csv", table).resolve())
        assert client.post("/predict", json={"inputs": [history]}).status_code == 422
        page.goto(str(client.base_url))
        expect(page.locator("svg polygon")).to_have_count(2)


def test_no_request_names_a_file(vector_classifier):
    np.save("own.npy", np.ones((1, 5, 2)))
    assert vector_classifier.predict("own.npy")[0]["label"]
    with serving("--model", vector_classifier.folder) as client:
        assert client.post("/predict", json={"inputs": ["own.npy"]}).status_code == 422
        assert client.post("/predict", json={"inputs": [[[1, 1]] * 5]}).json()["results"][0][
            "label"
        ]


def test_the_page_follows_typing(labels, page):
    page.goto(str(labels.base_url))
    for text, label in (("rostov", "North"), ("rostini", "West")):
        page.locator("#line input").fill(text)
        expect(page.locator(".rank").first).to_contain_text(label)


def test_the_sign_up_form_suggests_until_the_user_chooses(page):
    languages = {"North": "Russian", "South": "Spanish", "West": "Italian"}
    model = train("names", [(text, languages[label]) for text, label in LABELLED], epochs=8)
    files = functools.partial(http.server.SimpleHTTPRequestHandler, directory=ROOT / "examples")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), files) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        origin = f"http://127.0.0.1:{site.server_port}"
        with serving("--model", model.folder, "--allow-origin", origin) as client:
            page.goto(f"{origin}/signup.html")
            page.evaluate(
                "url => document.body.dataset.server = url", str(client.base_url).rstrip("/")
            )
            page.fill("#fullName", "Rostini")
            expect(page.locator("#code")).to_have_value("+39")
            expect(page.locator("option:checked")).to_have_text("🇮🇹 Italy")
            page.select_option("#country", "BR")
            with page.expect_response("**/predict"):
                page.fill("#fullName", "Rostov")
            expect(page.locator("#code")).to_have_value("+55")
        site.shutdown()


def test_concurrent_requests_share_a_call_and_the_queue_is_bounded(classifier, monkeypatch):
    monkeypatch.setattr(batching, "QUEUE_LENGTH", 30)
    texts, calls = [text for text, _ in LABELLED[:31]], []

    async def ask(workers):
        return await asyncio.gather(
            *(workers.predict([x], {}) for x in texts), return_exceptions=True
        )

    with seqkit.Service(classifier.folder, follow=False) as service:
        task = service.model.task
        monkeypatch.setattr(
            task, "predict", lambda *a: calls.append(a) or type(task).predict(task, *a)
        )
        *replies, refused = asyncio.run(ask(batching.Workers(service)))
    assert len(calls) == 1
    assert [reply["results"][0] for reply in replies] == classifier.predict(texts[:30])
    assert isinstance(refused, services.Busy)


def test_streams_are_bounded_and_expire(forecaster, monkeypatch):
    monkeypatch.setattr(services, "MOST_STREAMS", 1)
    with seqkit.Service(forecaster.folder, follow=False, idle_seconds=0.5) as service:
        stream = service.open_stream()
        with pytest.raises(services.Busy):
            service.open_stream()
        wait_for(lambda: not service.open_streams)
        with pytest.raises(services.UnknownStream):
            service.observe(stream, [[1, 2]])


def test_under_load_a_cut_off_model_is_refused_and_a_good_one_takes_over(classifier):
    renamed = train(
        "classify", [(text, label.upper()) for text, label in LABELLED], out="new", epochs=8
    )
    shutil.copytree(classifier.folder, "runs/job/001")
    seen, done = set(), threading.Event()

    def load(client):
        while not done.is_set():
            reply = client.post("/predict", json={"inputs": ["rostov"]}).raise_for_status().json()
            seen.add((reply["version"], reply["results"][0]["label"]))

    with serving("--task=job") as client, ThreadPoolExecutor(3) as pool:
        loads = [pool.submit(load, client) for _ in range(3)]
        try:
            Path(shutil.copytree(renamed.folder, "bad"), "model.onnx").write_bytes(b"cut")
            Path("bad").rename("runs/job/002")
            wait_for(lambda: "seqkit_model_refusals_total 1" in client.get("/metrics").text)
            shutil.copytree(renamed.folder, "runs/job/003")
            wait_for(lambda: ("003", "NORTH") in seen)
            cli("rollback", "--task=job", "--to=1")
            wait_for(lambda: ("004", "North") in seen)
            time.sleep(0.1)
        finally:
            done.set()
        for own in loads:
            own.result()
    assert seen == {("001", "North"), ("003", "NORTH"), ("004", "North")}
