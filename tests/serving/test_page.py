"""The page of `kerassent serve`, in Chromium."""

from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect

from kerassent.schema.predictions import Aspect, Opinion

TEXT = "The soup was superb, but the waiter was cold."

expect.set_options(timeout=30_000)


def submit_review(page, text, aspects=""):
    page.get_by_label("Review").fill(text)
    page.get_by_label("Aspects").fill(aspects)
    page.get_by_role("button").click()


def test_extracted_and_named_aspects(server_url, page):
    page.goto(server_url)
    submit_review(page, TEXT)
    expect(page.locator("tbody tr")).to_contain_text(["souppositive", "waiternegative"])
    # As in `analyze`: every mention, in any case or number, and no row for an absent term.
    submit_review(page, "The Waiters were dull. The waiter was lovely.", "waiter, pie")
    expect(page.locator("tbody td:first-child")).to_have_text(["Waiters", "waiter"])
    submit_review(page, TEXT, "pie")
    expect(page.get_by_role("status")).to_have_text("None of those aspects is in the review.")
    expect(page.locator("table")).to_be_hidden()


def test_opinions_markup_and_right_to_left_text(start_server, blocking_model, page):
    text = "😀 الخدمة <b>بطيئة</b> والسعر"
    opinions = [Opinion("<b>بطيئة</b>", 9, 21)]
    aspects = [
        Aspect("الخدمة", 2, 8, None, "negative", 0.9, text, opinions),
        Aspect(None, None, None, None, "negative", 0.8, text, opinions),
    ]
    analysis = SimpleNamespace(errors=[None], to_aspects=lambda: [aspects])
    analyzer = SimpleNamespace(analyze=lambda texts: analysis)
    blocking_model.predictor.create_analyzer = lambda terms: analyzer
    page.goto(start_server(blocking_model.predictor))
    submit_review(page, text)
    expect(page.locator("tbody td:nth-child(3)")).to_have_text(["<b>بطيئة</b>"] * 2)
    expect(page.locator("tbody td:first-child")).to_have_text(["الخدمة", "(implicit)"])
    expect(page.locator("mark")).to_have_text(["الخدمة", "<b>بطيئة</b>"])
    expect(page.locator("blockquote")).to_have_text(text)
    for selector in ("textarea", "blockquote", "tbody td:last-child"):
        expect(page.locator(selector).first).to_have_css("direction", "rtl")


def test_editing_or_emptying_the_review_clears_the_result(server_url, page):
    page.goto(server_url)
    submit_review(page, TEXT)
    expect(page.locator("table")).to_be_visible()
    page.get_by_label("Review").press("x")
    expect(page.locator("table")).to_be_hidden()
    submit_review(page, " ")
    expect(page.get_by_role("status")).to_have_text("Enter a review.")
    expect(page.locator("tbody tr")).to_have_count(0)


def test_late_response_does_not_replace_a_newer_result(server_url, page):
    page.goto(server_url)
    held_routes = []
    page.route("**/analyze", lambda route: held_routes.append(route), times=1)
    submit_review(page, TEXT)
    expect(page.locator("form")).to_have_attribute("aria-busy", "true")
    expect(page.get_by_role("status")).to_have_text("Analyzing…")
    with page.expect_event("requestfailed") as first_request:
        submit_review(page, "The tea was lovely.", "tea")
    assert first_request.value.post_data_json["text"] == TEXT
    expect(page.locator("tbody td:first-child")).to_have_text(["tea"])
    expect(page.locator("form")).to_have_attribute("aria-busy", "false")
    for route in held_routes:
        route.continue_()
    expect(page.locator("tbody td:first-child")).to_have_text(["tea"])


def test_timeout_and_stopped_server_messages(server_url, page):
    page.clock.install()
    page.goto(server_url)
    held_routes = []
    page.route("**/analyze", lambda route: held_routes.append(route))
    submit_review(page, TEXT)
    page.clock.fast_forward(76_000)
    expect(page.get_by_role("status")).to_contain_text("did not respond within 75 seconds")
    page.route("**/analyze", lambda route: route.abort("connectionrefused"))
    submit_review(page, TEXT)
    expect(page.get_by_role("status")).to_contain_text("The server is not reachable.")


def test_model_that_cannot_extract(server_url, predictor, page, monkeypatch):
    monkeypatch.setattr(type(predictor), "finds_aspects", False)
    page.goto(server_url)
    submit_review(page, TEXT)
    expect(page.get_by_role("status")).to_contain_text("This model cannot extract aspects.")


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"[]", 400),
        (b'{"text": 1, "aspects": []}', 400),
        (b'{"text": "a", "aspects": [1]}', 400),
        (rb'{"text": "\ud800 The tea was cold.", "aspects": ["tea"]}', 200),
        (rb'{"text": "a", "aspects": ["\ud800"]}', 400),
    ],
)
def test_page_route_validates_its_body(server_url, body, status):
    response = httpx.post(f"{server_url}/analyze", content=body, trust_env=False, timeout=60)
    assert response.status_code == status
