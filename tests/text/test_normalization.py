import pytest

from kerassent.text.normalization import make_term_key


@pytest.mark.parametrize(
    ("spellings", "language"),
    [
        ("battery,batteries,BATTERY,battery's", "en"),
        ("Wi-Fi,wi fi,wifi,wifis", "en"),
        ("dish,dishes", "en"),
        ("movie,movies", "en"),
        ("colour,colors", "en"),
        ("café,cafes", "en"),
        ("lens,lenses", "en"),
        ("CD,CDs", "en"),
        ("ear phone,earphones", "en"),
        ("child,children", "en"),
        ("👍,👍🏽", "en"),
        ("habitación,Habitaciones", "es"),
        ("电池,电池。", "zh"),
    ],
)
def test_spellings_share_a_key(spellings, language):
    assert len({make_term_key(term, language) for term in spellings.split(",")}) == 1


@pytest.mark.parametrize(
    "pair",
    ["toe to", "shorts short", "parking park", "glasses glass", "news new", "👍 👎", "ข้าว ขาว"],
)
def test_different_terms_have_different_keys(pair):
    first, second = map(make_term_key, pair.split())
    assert first != second
