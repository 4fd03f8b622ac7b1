"""Routing by language, with fake exports."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from fake_export import FakeExport, make_fake_predictor

from kerassent import KerassentError
from kerassent.inference.routing import RoutedExport
from kerassent.presets import routing

TEXTS = [
    "rude staff",
    "Die soup war cold, die view auch",
    "La soup oli",
    "kind crew",
    "Es war view",
]


def make_routed_predictor(load_secondary):
    predictor = make_fake_predictor(has_languages=True, languages=["en"])
    predictor.export = RoutedExport(predictor.export, ["de"], load_secondary)
    return predictor


def get_terms(predictor, texts):
    return [[(a.aspect, a.language) for a in aspects] for aspects in predictor.analyze(texts)]


def test_secondary_export_is_loaded_once_and_only_when_needed(caplog):
    exports = []

    def load_secondary():
        exports.append(FakeExport(has_languages=True, languages=["en", "de"]))
        return exports[-1]

    predictor = make_routed_predictor(load_secondary)
    assert get_terms(predictor, ["rude staff", "La soup oli"]) == [[("staff", "en")], []]
    assert exports == [] and "1 of 2 texts" in caplog.text and "indices 1" in caplog.text
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(get_terms, [predictor] * 4, [TEXTS] * 4))
    german = [("soup", "de"), ("view", "de")]
    assert results == [[[("staff", "en")], german, [], [("crew", "en")], [("view", "de")]]] * 4
    assert len(exports) == 1
    batches = predictor.export.run("analyze", {"text": TEXTS}, ["count"])
    assert sorted(row for rows, _ in batches for row in rows) == list(range(len(TEXTS)))
    assert all(list(outputs) == ["count"] for _, outputs in batches)


def test_rows_keep_their_error_if_the_secondary_export_is_unavailable(caplog):
    def load_secondary():
        raise KerassentError("Could not reach the hub.")

    analyzer = make_routed_predictor(load_secondary).create_analyzer()
    for _ in range(2):
        analysis = analyzer.analyze({"text": TEXTS})
        assert [bool(error) for error in analysis.errors] == [False, True, True, False, True]
    assert analysis.languages == ["en", "de", "fi", "en", "de"]
    assert caplog.text.count("Could not reach the hub.") == 1


@pytest.fixture
def multilingual_preset(monkeypatch, tmp_path):
    secondary = make_fake_predictor(has_languages=True, languages=["en", "de"])
    monkeypatch.setitem(
        routing.PRESETS, "multilingual", SimpleNamespace(weights_directory=tmp_path)
    )
    (tmp_path / "record.json").write_text('{"languages": ["en", "de"]}')
    monkeypatch.setattr(routing, "load_preset", lambda _: secondary)


def test_default_predictor_routes_to_the_multilingual_preset(multilingual_preset):
    english = make_fake_predictor(has_languages=True, languages=["en"])
    assert get_terms(routing.RoutedPredictor(english), TEXTS[-1:]) == [[("view", "de")]]
    assert get_terms(english, TEXTS[-1:]) == [[]]


def test_routed_predictor_pickles_with_its_routing(multilingual_preset, predictor):
    restored = pickle.loads(pickle.dumps(routing.RoutedPredictor(predictor)))
    assert isinstance(restored.export, RoutedExport)
    assert restored.predict("The soup was cold.", "soup") == predictor.predict(
        "The soup was cold.", "soup"
    )
