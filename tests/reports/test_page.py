import csv
import random

import pytest
from playwright.sync_api import expect

MARKUP = "</script><img src=x onerror=alert(1)>😀"
LONG_NAME = "The <b>branch</b> with a very long name, by the old harbour & the ferry terminal #2"


def create_review(index):
    """Twelve months of 40 reviews. Complaints about seats rise in October, and cost two stars."""
    month, position = divmod(index, 40)
    review = {
        "text": "The crew was kind.",
        "mentions": [("crew", "positive", "kind")],
        "date": f"2025-{month + 1:02}-15",
        "shop": ["Leeds", LONG_NAME][position % 2],
        "agent": f"agent {index % 30}",
        "stars": 5 - index % 3 // 2,
        "language": "en" if position else "ar",
    }
    if position < (24 if month >= 9 else 4):
        opinion = "cramped" if position % 4 else "broken"
        review["text"] += f" 😀 The seats were {opinion}."
        review["mentions"].append(("seats", "negative", opinion))
        review["stars"] -= 2
    elif position == 39:
        review["text"] += " We flew on a Tuesday." * 40 + " No Refund from the café. The end."
    return review


@pytest.fixture(scope="module")
def report_path(write_page):
    reviews = [create_review(index) for index in range(480)]
    return write_page(
        reviews, date_column="date", group_columns=["shop", "agent"], rating_column="stars"
    )


def open_report(page, path, fragment=""):
    page.goto(path.as_uri() + fragment)
    expect(page.locator("#explorer-body")).to_be_visible()


def expect_selection(page, text):
    expect(page.locator("#selection-count")).to_have_text(text)


def download_rows(page):
    with page.expect_download() as download:
        page.click("#download")
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_summary_answers_four_questions_without_javascript(browser, report_path):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(report_path.as_uri())
        expect(page.locator("#complaints li")).to_contain_text(["seats 108 (22%) cramped 81"])
        expect(page.locator("#cost tbody tr")).to_contain_text(["seats −2.0"])
        changes = page.locator("#changes li")
        expect(changes).to_contain_text(["More complaints about seats since Oct 2025"])
        expect(changes).to_contain_text("60% of reviews (72 of 120), against 10% before")
        assert changes.bounding_box()["y"] < 720


def test_filters_combine_and_back_restores_the_view(page, report_path):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    open_report(page, report_path)
    expect(page.locator("#languages")).to_contain_text("English 468 · Arabic 12")
    page.click("#complaints .theme")
    expect_selection(page, "108 of 480 reviews")
    expect(page.locator("#reviews .term").first).to_have_text("seats")
    expect(page.locator("#reviews .opinion").first).to_have_text("broken")
    page.click('#trend a[title="Nov 2025: 24 of 40 reviews (60%)"]')
    expect_selection(page, "24 of 480 reviews")
    page.get_by_role("link", name="Leeds").click()
    expect_selection(page, "12 of 480 reviews")
    page.fill("#search", "BROKEN")
    expect_selection(page, "6 of 480 reviews")
    assert [url for url in requests if not url.startswith("data:")] == [report_path.as_uri()]
    page.reload()
    expect_selection(page, "6 of 480 reviews")
    page.go_back()
    expect_selection(page, "12 of 480 reviews")
    expect(page.locator("#search")).to_have_value("")
    page.get_by_role("link", name="Clear all").click()
    page.click("#changes a")
    expect_selection(page, "72 of 480 reviews")
    page.locator("#wording").get_by_role("link", name="cramped 54").click()
    page.select_option("#from", "2025-12")
    expect_selection(page, "18 of 480 reviews")


def test_search_marks_matches_and_review_opens_in_full(page, report_path):
    open_report(page, report_path)
    page.fill("#search", "refund from  the cafe")
    expect_selection(page, "12 of 480 reviews")
    expect(page.locator("#reviews mark")).to_have_text(["Refund from the café"] * 12)
    review = page.locator("#reviews li").first
    expect(review).not_to_contain_text("The crew")
    review.get_by_role("button", name="Show the full review").click()
    expect(review.locator(".text")).to_have_text(create_review(479)["text"])
    page.fill("#search", "(.*")
    expect(page.locator("#review-status")).to_have_text("No review matches these filters.")


def test_every_group_is_listed_with_its_whole_name(page, report_path):
    open_report(page, report_path)
    page.get_by_role("link", name=LONG_NAME).click()
    expect_selection(page, "240 of 480 reviews")
    agents = page.locator('[data-dimension="group:agent"]')
    agents.get_by_role("searchbox").fill("29")
    agents.get_by_role("link", name="agent 29").click()
    expect_selection(page, "16 of 480 reviews")


def test_keyboard_reaches_a_complaints_reviews(page, report_path):
    open_report(page, report_path)
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect_selection(page, "108 of 480 reviews")
    expect(page.locator("#reviews li").first).to_contain_text("seats")
    expect(page.locator("#explorer-title")).to_be_focused()
    page.get_by_role("link", name="Leeds").press("Enter")
    expect(page.locator("#breakdowns").get_by_role("link", name="Leeds")).to_be_focused()


def test_phone_dark_mode_and_print(page, report_path):
    page.set_viewport_size({"width": 340, "height": 700})
    page.emulate_media(color_scheme="dark")
    open_report(page, report_path, "#theme=seats&language=%3F&from=2030-01")
    expect_selection(page, "0 of 480 reviews")
    page.get_by_role("link", name="Clear all").click()
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 23, 26)")
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(page.locator("body")).to_have_css("color", "rgb(27, 32, 38)")
    expect(page.locator('[data-dimension="group:agent"] tbody tr')).to_have_count(30)
    expect(page.locator(".legend")).to_be_visible()


def test_users_text_stays_text_in_the_page_and_csv(page, write_page):
    arabic = "الخدمة سيئة."
    reviews = [
        {"pros": "\ufeff=1+1", "cons": f'{MARKUP}\0 "bad"?', "shop": "@home"},
        {"pros": "", "cons": arabic, "shop": MARKUP},
        {"pros": "- free tea", "cons": "-5", "shop": "+x"},
    ]
    reviews[0]["mentions"] = [(MARKUP, "negative", "bad", {"column": "cons"})]
    reviews[1]["mentions"] = [("الخدمة", "negative", None, {"column": "cons"})]
    open_report(page, write_page(reviews, text_columns=["pros", "cons"], group_columns=["shop"]))
    expect(page.locator("#reviews .term")).to_have_text([MARKUP, "الخدمة"])
    expect(page.locator("#reviews .text", has_text=arabic)).to_have_css("direction", "rtl")
    expect(page.locator("#reviews .opinion")).to_have_text(["bad", "الخدمة", "سيئة."])
    rows = download_rows(page)
    assert [row["source_row"] for row in rows] == ["2", "3", "4"]
    assert [row["shop"] for row in rows] == ["'@home", MARKUP, "'+x"]
    assert [row["pros"] for row in rows] == ["'\ufeff=1+1", "", "'- free tea"]
    assert [row["cons"] for row in rows] == [f'{MARKUP}  "bad"?', arabic, "-5"]
    page.locator("#complaints .theme").first.click()
    assert [row["negative_themes"] for row in download_rows(page)] == [MARKUP.lower()]
    assert page.locator("img").count() == 0


def test_footer_accounts_for_every_row(page, write_page):
    reviews = [create_review(index) for index in range(0, 480, 10)]
    reviews[0] |= {"date": "31 Smarch"}
    reviews[1] |= {"date": "1925-01-01"}
    reviews[2] |= {"stars": "unsure"}
    reviews[3] |= {"mentions": []}
    reviews[4] |= {"mentions": [], "text": " "}
    reviews[5] |= {"error": "The text is too long."}
    open_report(page, write_page(reviews, date_column="date", rating_column="stars"))
    footer = page.locator("#row-counts")
    expect(footer.locator("td")).to_have_text(["45", "1", "1", "1", "48"])
    expect(footer.locator("p")).to_contain_text(["1 review with a missing", "1 review.", "Unrated"])
    expect(footer).to_contain_text("row 7: The text is too long.")
    expect(page.locator("#from option")).to_have_count(12)


def test_page_over_the_size_limit_counts_every_review_and_says_so(page, write_page):
    generator = random.Random(0)
    reviews = [
        {
            "text": f"{generator.randbytes(150).hex()} seat {index} was bad",
            "mentions": [(f"seat {index}", "negative", "bad", {"aspect_group": "seat"})],
        }
        for index in range(300)
    ]
    path = write_page(reviews, max_payload_bytes=30_000)
    open_report(page, path, "#theme=seat")
    expect_selection(page, "300 of 300 reviews")
    sizes = page.locator('[id$="-block"]').evaluate_all("all => all.map(e => e.text.length)")
    assert 25_000 < sum(sizes) <= 30_000
    rows = [row for row in download_rows(page) if row["text"].endswith("bad")]
    assert all(row["text"] == reviews[int(row["source_row"]) - 2]["text"] for row in rows)
    expect(page.locator("#sample-notice")).to_contain_text(f"random {len(rows)} of the 300 reviews")


@pytest.mark.parametrize(
    ("review", "labels", "message"),
    [
        ({"text": ""}, ["negative", "positive"], "No aspects were found."),
        ({"text": "Hello."}, ["negative", "positive"], "No aspects were found."),
        (
            {"text": "tea", "mentions": [("tea", "4", None)]},
            list("12345"),
            "labels (1, 2, 3, 4, 5)",
        ),
    ],
)
def test_report_without_complaints_explains_why(page, write_page, review, labels, message):
    review = review | {"date": "2025-01-01", "shop": "Leeds", "stars": "3"}
    options = {"date_column": "date", "group_columns": ["shop"], "rating_column": "stars"}
    open_report(page, write_page([review], labels, **options))
    expect(page.locator("#complaints")).to_contain_text(message)
    expect(page.locator("#cost")).to_contain_text("No estimate.")
