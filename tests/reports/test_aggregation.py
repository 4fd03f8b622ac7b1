import pandas as pd

from kerassent.reports.aggregation import build_theme_matrix, summarize_theme
from kerassent.reports.dataset import encode_groups
from kerassent.reports.themes import NO_THEME, OVERALL_VERDICT, assign_themes

LABELS = ["negative", "positive"]


def create_reviews(count, term, polarity, opinion="so-so", **fields):
    review = {"text": f"{term}: {opinion}", "mentions": [(term, polarity, opinion, fields)]}
    return [review] * count


def rank_themes(dataset, polarity):
    matrix = build_theme_matrix(dataset)
    counts = matrix.count_reviews(polarity)
    return [(matrix.themes[index], counts[index]) for index in matrix.rank_themes(polarity)]


def test_divisive_theme_is_both_complaint_and_praise(create_builder):
    reviews = (
        create_reviews(9, "food", "positive")
        + create_reviews(3, "food", "negative")
        + create_reviews(2, "wait", "negative")
        + create_reviews(20, "airline", "negative", category="general")
    )
    dataset = create_builder(reviews).build_dataset(LABELS)
    assert rank_themes(dataset, "negative") == [("food", 3), ("wait", 2)]
    assert rank_themes(dataset, "positive") == [("food", 9)]


def test_review_counts_once_for_a_theme(create_builder):
    repetitive = {"text": "bad seats", "mentions": [("seats", "neg", "bad")] * 5}
    reviews = [repetitive, *create_reviews(2, "waiters", "neg"), *create_reviews(1, "water", "neg")]
    dataset = create_builder(reviews).build_dataset(["neg", "pos"])
    assert rank_themes(dataset, "negative") == [("waiters", 2), ("seats", 1), ("water", 1)]


def test_phrases_ignore_case_and_intensifiers(create_builder):
    reviews = (
        create_reviews(2, "seats", "negative", "Cramped!")
        + create_reviews(1, "seats", "negative", "were very cramped")
        + create_reviews(2, "seats", "negative", "not very wide")
        + create_reviews(3, "seats", "negative", "me")
        + create_reviews(4, "seats", "positive", "soft")
    )
    dataset = create_builder(reviews).build_dataset(LABELS)
    summary = summarize_theme(dataset, build_theme_matrix(dataset), 0, "negative")
    assert summary.phrases == {"cramped": 3, "not very wide": 2}
    assert (summary.review_count, summary.opposite_count) == (8, 4)


def create_mentions(rows, *columns):
    mentions = pd.DataFrame(rows, columns=["aspect_group", "category", *columns], dtype="str")
    defaults = {"term": mentions["aspect_group"], "opinions": "good"}
    return mentions.assign(**{key: defaults[key] for key in defaults.keys() - set(columns)})


def test_product_name_is_the_overall_verdict():
    rows = [("acme", "general"), ("acme", "service"), ("acme", "price")]
    rows += [("claim", "general"), ("claim", "service"), ("claim", "price")]
    rows += [("billing", "price"), (None, "general"), (None, None)]
    expected = [OVERALL_VERDICT] * 3 + ["claim"] * 3 + ["billing", OVERALL_VERDICT, NO_THEME]
    assert assign_themes(create_mentions(rows), ["acme_reviews", "Billing"]).tolist() == expected


def test_group_that_is_often_recommended_is_the_overall_verdict():
    rows = [("insurance", None, "would not recommend")] * 10 + [("insurance", None, "bad")] * 40
    rows += [("claim", None, "a scam")] * 2 + [("claim", None, "denied")] * 48
    themes = assign_themes(create_mentions(rows, "opinions"))
    assert themes.tolist() == [OVERALL_VERDICT] * 50 + ["claim"] * 50


def test_implicit_aspect_joins_the_group_that_contains_its_category():
    rows = [("customer service", None, "service"), (None, "service", None)]
    rows += [(None, "timeliness", None), (None, "workplace", None)]
    rows += [("invoice", None, "billing")] + [(None, "billing", None)] * 20
    expected = ["customer service", "customer service", "timeliness", NO_THEME]
    expected += ["invoice"] + ["billing"] * 20
    assert assign_themes(create_mentions(rows, "term")).tolist() == expected


def test_given_themes_take_precedence():
    rows = [("acme", "general", "brand"), ("acme", "general", None), ("tea", "food", None)]
    expected = ["brand", OVERALL_VERDICT, NO_THEME]
    assert assign_themes(create_mentions(rows, "theme")).tolist() == expected


def test_groups_ignore_case_and_spacing():
    groups = encode_groups(["soho ", "Soho", "", "Soho", "Old  Town"])
    assert groups.tolist() == ["Soho", "Soho", "(blank)", "Soho", "Old Town"]
