"""The page in headless Chromium, against the real server."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

CLAIM = "The Marlpit levee failed and flooded Dunnowick."

expect.set_options(timeout=90_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        )


@pytest.fixture
def page(browser, address):
    """On a phone's screen."""
    page, asked, errors = browser.new_page(viewport={"width": 360, "height": 740}), [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("pageerror", errors.append)
    page.goto(address)
    expect(page.locator("#detect")).to_contain_text("The verdict appears here")
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.close()
    assert (errors, [url for url in asked if not url.startswith(address)]) == ([], [])


def examine(page, text):
    page.get_by_label("Article").fill(text)
    page.keyboard.press("Control+Enter")


def test_the_passages_are_the_servers_and_the_text_stays_text(page, client, gushing):
    text = f"\N{SATELLITE ANTENNA} {gushing} <img src=x> \N{SATELLITE ANTENNA} It opens soon."
    examine(page, text)
    expect(page.locator("#detect .badge")).to_have_text("Machine-written")
    spans = client.post("/v1/detect", json={"texts": [text]}).json()["results"][0]["spans"]
    assert page.locator("mark").all_text_contents() == [text[span["start"] : span["end"]] for span in spans]
    assert (page.locator("#detect .text").text_content(), page.locator("img").count()) == (text, 0)


def test_each_claim_stands_beside_its_evidence(page, tiny_run):
    import fgray

    fact = fgray.retrieve([CLAIM], tiny_run.index.folder)[0].facts[0]
    examine(page, fact.text)
    expect(page.locator(".claim")).to_contain_text(f"Supported {fact.text}")
    expect(page.locator(".claim cite").first).to_have_text(f"Article {fact.document_id}")
    expect(page.locator("#detect .badge")).to_have_text("No verdict")


def test_by_keyboard_a_claim_gets_facts_and_a_synthetic_article(page, client):
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_label("Claim")).to_be_visible()
    for key in ("Tab", "Tab"):
        page.keyboard.press(key)
    page.keyboard.type(CLAIM)
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#generate")).to_contain_text("Written by factgen-")
    (article,) = client.post("/v1/generate", json={"texts": [CLAIM]}).json()["results"]
    assert page.locator("#generate .text").text_content() == article["text"]
    expect(page.locator("#retrieve li")).to_have_count(5)
    expect(page.locator("#generate .badge")).to_have_text("Synthetic")


def test_empty_waiting_and_failing_each_say_so(page):
    examine(page, " ")
    assert (
        page.get_by_label("Article").evaluate("field => field.validationMessage") == "Enter some text first."
    )
    examine(page, "a" * 100_001)
    expect(page.locator("#detect .error")).to_contain_text("at most 100000 characters")
    held = []
    page.route("**/v1/detect", lambda route: held.append(route))
    examine(page, CLAIM)
    expect(page.locator("#detect .waiting")).to_have_text("Reading…")
    expect(page.locator("#check .badge").first).to_be_visible()
    held[0].abort()
    expect(page.locator("#detect .error")).to_have_text("The server cannot be reached.")
