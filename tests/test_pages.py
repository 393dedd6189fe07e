"""The served page and the sign-up example, in a real browser, on a phone's width."""

import functools
import http.server
import os
import threading
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect
from support import LABELLED, ROOT, serving, train, wave_table, write_table


@pytest.fixture(autouse=True)
def _narrow(page, request):
    """With SEQKIT_SCREENSHOTS, each test leaves its last view in that folder, narrow and wide."""
    page.set_viewport_size({"width": 380, "height": 700})
    yield
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    for width in (380, 1000) if (folder := os.environ.get("SEQKIT_SCREENSHOTS")) else ():
        page.set_viewport_size({"width": width, "height": 700})
        page.screenshot(path=Path(folder, f"{request.node.name}-{width}.png"), full_page=True)


@pytest.fixture(scope="module")
def names(shelf):
    languages = {"North": "Russian", "South": "Other", "West": "Italian"}
    rows = [(text, languages[label]) for text, label in LABELLED]
    return train("names", rows, out=shelf / "three-names", epochs=8)


def test_each_line_gets_an_answer_or_a_plain_sentence(names, page):
    with serving("--model", names.folder) as client:
        page.goto(str(client.base_url))
        page.fill("textarea", "rostov\n<b>rostini\n-")
        first, second, third = (page.locator("section").nth(i) for i in range(3))
        expect(first.locator(".rank").first).to_contain_text("Russian")
        expect(first.locator("mark").last).to_have_text("v")
        expect(second.locator("h2")).to_have_text("<b>rostini")
        expect(third).to_contain_text("There is no answer")
        expect(page.locator("#panel")).to_contain_text("not a fact about a person")


def test_keys_and_a_stopped_server_have_their_messages_and_keep_the_input(tagger, page):
    message = page.locator("#message")
    with serving("--model", tagger.folder, "--api-key=secret") as client:
        page.goto(str(client.base_url))
        expect(message).to_have_text("This server needs an API key.")
        page.fill("#key input", "wrong")
        expect(message).to_have_text("That key is not right.")
        page.fill("#key input", "secret")
        page.fill("textarea", "😀 go to New York")
        expect(page.locator("mark").last).to_have_text("New YorkTO")
    page.type("textarea", "!")
    expect(message).to_contain_text("does not answer")
    expect(page.locator("textarea")).to_have_value("😀 go to New York!")


def test_generation_has_a_length_a_temperature_and_again(language_model, page):
    with serving("--model", language_model.folder) as client:
        page.goto(str(client.base_url))
        page.get_by_label("The text to go on from").fill("the do")
        page.get_by_label("Length").fill("1")
        page.get_by_label("Temperature").fill("0")
        expect(page.locator("#results p")).to_have_text(["the dog"])
        with page.expect_request("**/generate"):
            page.get_by_text("Again").click()


def test_a_history_gives_a_chart_for_each_series_and_target(page):
    table = wave_table(200)
    rows = [(shop, *row) for shop in "AB" for row in zip(*table.values(), strict=True)]
    path = write_table("shops.csv", [('"shop"', *table), *rows[::-1]])
    model = train("forecast", None, {"data.path": path, "data.id": "shop", "data.horizon": 6})
    with serving("--model", model.folder) as client:
        page.goto(str(client.base_url))
        page.set_input_files("input[type=file]", path)
        expect(page.locator("svg .band")).to_have_count(4)
        expect(page.locator("section").first).to_contain_text("90% interval")
        expect(page.locator("tr").nth(1)).to_contain_text("2024-01-09T08:00:00")
        with page.expect_download() as download:
            page.get_by_text("Download").click()
        assert len(Path(download.value.path()).read_text().splitlines()) == 1 + 12


def test_an_image_can_be_drawn(page):
    images, rng = np.zeros((120, 14, 14), np.uint8), np.random.default_rng(0)
    for image, at in zip(images, rng.integers(4, 10, 120), strict=True):
        image[2:12, at : at + 2] = 255
    images[1::2] = images[1::2].transpose(0, 2, 1)
    model = train("vectors", (images, ["upright", "flat"] * 60), epochs=10)
    with serving("--model", model.folder) as client:
        page.goto(str(client.base_url))
        ends = {"source_position": {"x": 40, "y": 110}, "target_position": {"x": 190, "y": 110}}
        page.drag_and_drop("canvas", "canvas", **ends)
        expect(page.locator(".rank").first).to_contain_text("flat")


def test_candidates_come_as_pinyin_is_typed(input_method, page):
    with serving("--model", input_method.folder) as client:
        page.goto(str(client.base_url))
        page.get_by_label("Type pinyin").fill("nihao")
        expect(page.locator("#results button").first).to_have_text("你好")
        page.keyboard.press("Enter")
        expect(page.locator("textarea")).to_have_value("你好")
        page.keyboard.type("woaizhongg")
        expect(page.locator("#results button").first).to_have_text("我爱中国")


def test_the_sign_up_form_suggests_until_the_visitor_chooses(names, page):
    files = functools.partial(http.server.SimpleHTTPRequestHandler, directory=ROOT / "examples")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), files) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        origin = f"http://127.0.0.1:{site.server_port}"
        with serving("--model", names.folder, "--allow-origin", origin) as client:
            server = str(client.base_url).rstrip("/")
            page.add_init_script(f"onload = () => document.body.dataset.server = {server!r}")
            page.goto(f"{origin}/signup.html")
            for name, code in (("Rostini", "+39"), ("Rostez", ""), ("Rostov", "+7")):
                page.fill("#fullName", name)
                expect(page.locator("#code")).to_have_value(code)
            page.type("#country", "Braz")
            page.goto(f"{origin}/stars/")
            page.go_back()
            with page.expect_response("**/predict"):
                page.fill("#fullName", "Rostini")
            expect(page.locator("#code")).to_have_value("+55")
        site.shutdown()
