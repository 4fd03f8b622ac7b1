import pytest

from kerassent.data.categories import GENERAL_CATEGORIES, SPECIFIC_CATEGORIES, map_category
from kerassent.data.starter_corpus import read_starter


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("FOOD#QUALITY", ("quality", "food")),
        ("food prices", ("price", "food")),
        ("battery", ("performance", "battery")),
        ("Shoes#Size", ("comfort", "fit")),
        ("SUPPORT#QUALITY", ("service",)),
        ("billing", ("billing",)),
        ("LAPTOP#MISCELLANEOUS", ()),
        ("", ()),
    ],
)
def test_map_category(name, expected):
    assert map_category(name) == expected


def test_every_starter_category_is_preserved():
    names = {example.category for example in read_starter()} - {""}
    assert names - set(GENERAL_CATEGORIES) == set(SPECIFIC_CATEGORIES)
    assert all(map_category(name)[-1] == name for name in names)
