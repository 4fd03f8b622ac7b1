import pytest

from kerassent import KerassentError
from kerassent.models.lstm import build_lstm
from kerassent.models.registry import ARCHITECTURES, get_architecture, register_architecture


def test_bare_builder_gets_default_traits(monkeypatch):
    monkeypatch.setitem(ARCHITECTURES, "custom", build_lstm)
    architecture = get_architecture("custom")
    assert architecture.builder is build_lstm and not architecture.requires_encoder


def test_registering_again_replaces_the_entry(monkeypatch):
    monkeypatch.setitem(ARCHITECTURES, "custom", build_lstm)
    register_architecture("custom", build_lstm, requires_encoder=True)
    assert get_architecture("custom").requires_encoder


@pytest.mark.parametrize("name", ["hierarchical", "tagger"])
def test_built_in_names_cannot_be_replaced(name):
    with pytest.raises(KerassentError, match="built-in"):
        register_architecture(name, build_lstm)


def test_unknown_name_lists_the_architectures():
    with pytest.raises(KerassentError, match=r"'td_lstm'.*td-lstm"):
        get_architecture("td_lstm")
