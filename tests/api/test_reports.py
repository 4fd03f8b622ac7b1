import pandas as pd
import pytest
from playwright.sync_api import expect

import kerassent

REVIEWS = pd.DataFrame(
    {
        "review": [
            "The soup was superb, but the waiter was cold.",
            "The tea was dull, but the waiter was lovely.",
            "The patio was lovely, but the waiter was dull.",
        ],
        "day": ["2024-01-05", "2024-06-05", "2024-12-05"],
        "shop": ["Soho", "Leeds", "leeds"],
        "email": ["ann@example.com"] * 3,
    }
)


def test_report_on_a_data_frame_agrees_with_the_output_table(predictor, page, tmp_path):
    output = tmp_path / "aspects.csv"
    path = kerassent.write_report(
        REVIEWS,
        str(tmp_path / "report.html"),
        model=predictor,
        text_column="review",
        date_column="day",
        group_column="Shop",
        output=output,
    )
    table = pd.read_csv(output).query("aspect_group == 'waiter' and polarity == 'negative'")
    assert table["source_row"].tolist() == [0, 2]
    page.goto(path.as_uri())
    page.locator("#complaints").get_by_role("link", name="waiter").click()
    expect(page.locator("#selection-count")).to_have_text("2 of 3 reviews")
    expect(page.locator("#reviews .term")).to_have_text(["waiter"] * 2)
    expect(page.locator('[data-dimension="group:shop"] tbody th')).to_have_text(["Leeds", "Soho"])
    expect(page.locator("#trend h3")).to_have_text("By month")
    expect(page.locator("body")).not_to_contain_text("example.com")


def test_invalid_rating_column_is_rejected_before_the_model_loads(tmp_path):
    with pytest.raises(kerassent.KerassentError, match="`rating_column`"):
        kerassent.write_report(
            REVIEWS, tmp_path / "report.html", model="missing", rating_column="shop"
        )
    assert list(tmp_path.iterdir()) == []
