import asyncio
import functools
import json
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support import LABELLED, cli, serving, train, wait_for, wave_table, write_table

import seqkit
from seqkit.server import batching
from seqkit.testing import assert_same
from seqkit.workflows import service as services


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
    "body",
    ['{"inputs": ["secretov"], "top": 1}', '{"inputs": [1]}', '{"inputs": 1}', "[]", "{", ""],
)
def test_the_shortcut_replies_as_fastapi_does(labels, body):
    short, usual = (
        labels.post("/predict", content=body, headers={"Content-Type": kind})
        for kind in ("application/json", "application/json; charset=utf-8")
    )
    assert (short.status_code, short.json()) == (usual.status_code, usual.json())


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
        admitted = {"Origin": "https://own.example", "Host": "api.example"}
        assert client.options(
            "/predict", headers=admitted | {"Access-Control-Request-Method": "POST"}
        ).is_success
        response = post(headers=admitted | {"Authorization": "Bearer secret"})
        assert (
            response.raise_for_status().headers["access-control-allow-origin"] == admitted["Origin"]
        )


def test_generation_can_be_streamed(language_model):
    with serving("--model", language_model.folder) as client:
        ask = {"prefix": "the", "k": 8}
        whole = client.post("/generate", json=ask).json()
        *tokens, last = map(
            json.loads, client.post("/generate", json=ask | {"stream": True}).iter_lines()
        )
        assert last == whole
        assert "".join(each["token"] for each in tokens) == whole["results"][0]["continuation"]
        assert client.post("/generate", json={"k": 10**6}).status_code == 422
        assert client.post("/generate", json={"prefix": "☃", "stream": True}).status_code == 422
        assert client.post("/score", json={"inputs": ["the"]}).json()[
            "results"
        ] == language_model.score("the")


def test_a_stream_matches_a_whole_history(stateful_forecaster):
    table = wave_table(20)
    rows = [dict(zip(table, each, strict=True)) for each in zip(*table.values(), strict=True)]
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


def test_no_request_names_a_file(vector_classifier):
    np.save("own.npy", np.ones((1, 5, 2)))
    assert vector_classifier.predict("own.npy")[0]["label"]
    with serving("--model", vector_classifier.folder) as client:
        assert client.post("/predict", json={"inputs": ["own.npy"]}).status_code == 422
        assert client.post("/predict", json={"inputs": [[[1, 1]] * 5]}).json()["results"][0][
            "label"
        ]


@pytest.mark.parametrize("header", ["X-Forwarded-For", "Forwarded", "Via"])
def test_a_request_through_a_proxy_needs_a_key(labels, header):
    response = labels.post("/predict", json={"inputs": ["ab"]}, headers={header: "192.0.2.1"})
    assert (response.status_code, response.headers["www-authenticate"][:6]) == (401, "Bearer")


def test_refusals_and_counters_are_as_http_and_prometheus_specify(labels):
    assert labels.get("/predict").headers["allow"] == "POST"
    assert labels.get("/health", headers={"Host": "pod.example"}).is_success
    assert "# TYPE seqkit_model_switches_total counter" in labels.get("/metrics").text


def test_a_file_goes_through_the_one_reader(labels, classifier):
    content = 'Report\r\n\r\n"id";"text"\r\n1;rostov\r\n2;rostini\r\n'.encode("utf-16")
    reply = labels.post("/files", params={"name": "a.csv"}, content=content).json()
    assert_same(reply["results"], classifier.predict(["rostov", "rostini"]), "the file differs")
    assert reply["csv"].startswith("id,text,")
    assert labels.post("/files", params={"name": "a.xlsx"}, content=b"PK").status_code == 422


def test_a_large_request_does_not_hold_up_a_small_one_and_is_dropped_if_abandoned(classifier):
    release, ran = threading.Event(), []

    async def gone():
        return True

    async def ask(workers):
        large = asyncio.create_task(workers.call(release.wait, 10**6))
        abandoned = asyncio.create_task(workers.call(lambda: ran.append(1), 10**6, gone))
        try:
            reply = await asyncio.wait_for(workers.predict(["rostov"], {}, 2000), 30)
        finally:
            release.set()
        return reply, *await asyncio.gather(large, abandoned, return_exceptions=True)

    with seqkit.Service(classifier.folder, follow=False) as service:
        reply, _, dropped = asyncio.run(ask(batching.Workers(service)))
    assert reply["results"][0]["label"] == "North"
    assert (type(dropped), ran) == (batching.Abandoned, [])


def test_a_forecast_names_what_was_done_to_its_history_and_refuses_a_bad_one(forecaster):
    table = wave_table(40)
    rows = [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
    with serving("--model", forecaster.folder) as client:
        post = functools.partial(client.post, "/forecast")
        assert "filled" in str(post(json={"history": rows[:30] + rows[31:]}).json()["notices"])
        assert post(json={"history": [[1, 2], None]}).status_code == 422
        mistyped = [*rows, rows[-1] | {"time": "2042-01-02T16:00:00"}]
        assert "mistyped" in post(json={"history": mistyped}).json()["error"]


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
        for each in loads:
            each.result()
    assert seen == {("001", "North"), ("003", "NORTH"), ("004", "North")}
