"""The classifier architectures by name, each with its traits and training defaults."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

import keras

from kerassent.errors import KerassentError, make_choice_error
from kerassent.models.atae_lstm import build_atae_lstm
from kerassent.models.hierarchical import build_hierarchical
from kerassent.models.ian import build_ian
from kerassent.models.lstm import build_lstm
from kerassent.models.lstm_mean import build_lstm_mean
from kerassent.models.pooled import build_pooled
from kerassent.models.ram import build_ram
from kerassent.models.tc_lstm import build_tc_lstm
from kerassent.models.td_lstm import build_td_lstm
from kerassent.models.td_lstm_attention import build_td_lstm_attention
from kerassent.schema.metadata import TAGGER_MODEL

type Builder = Callable[..., keras.Model]


@dataclass(frozen=True)
class Architecture:
    """A registry entry. Calling it calls `builder`.

    Attributes:
        builder: A function of a `Graph`, `units` and further keyword options.
        uses_aspect: Whether the prediction depends on the aspect.
        requires_encoder: Whether the architecture is meaningless over static vectors.
        paper: The paper whose training settings reproduce the architecture's published results.
        paper_options: The builder options that go with those settings.
        large_data_defaults: Training settings that replace the defaults on large training sets
            with the default vectors.
    """

    builder: Builder
    uses_aspect: bool = True
    requires_encoder: bool = False
    paper: Literal["tang", "wang"] = "wang"
    paper_options: Mapping[str, Any] = field(default_factory=dict)
    large_data_defaults: Mapping[str, Any] = field(default_factory=dict)

    def __call__(self, *args: Any, **kwargs: Any) -> keras.Model:
        return self.builder(*args, **kwargs)


def _define_hierarchical(**options: Any) -> Architecture:
    builder = partial(build_hierarchical, **options)
    return Architecture(builder, paper_options={"position_size": 100})


def _define_tang_lstm(builder: Builder, *, uses_aspect: bool = True) -> Architecture:
    # Adversarial training helps these on 5,600 tweets, and hurts on 1,500 reviews or weak vectors.
    defaults = {"adversarial": 0.6, "dropout": 0.4}
    return Architecture(builder, uses_aspect, paper="tang", large_data_defaults=defaults)


# A bare builder is an entry with the default traits.
ARCHITECTURES: dict[str, Architecture | Builder] = {
    "hierarchical": _define_hierarchical(),
    "word-attention": _define_hierarchical(clause_attention=False),
    "clause-attention": _define_hierarchical(word_attention=False),
    "hierarchical-bilstm": _define_hierarchical(word_attention=False, clause_attention=False),
    "lstm": _define_tang_lstm(build_lstm, uses_aspect=False),
    "lstm-mean": Architecture(build_lstm_mean, uses_aspect=False),
    "td-lstm": _define_tang_lstm(build_td_lstm),
    "tc-lstm": _define_tang_lstm(build_tc_lstm),
    "td-lstm-attention": _define_tang_lstm(build_td_lstm_attention),
    "atae-lstm": Architecture(build_atae_lstm),
    "ian": Architecture(build_ian),
    "ram": Architecture(build_ram),
    "pooled": Architecture(build_pooled, requires_encoder=True),
}
_RESERVED_NAMES = frozenset([*ARCHITECTURES, TAGGER_MODEL])


def get_architecture(name: str) -> Architecture:
    """Look up an architecture.

    Args:
        name: A built-in or registered name.

    Returns:
        Its registry entry.

    Raises:
        KerassentError: If `name` is not registered.

    Example:
        >>> get_architecture("pooled").requires_encoder
        True
    """
    if name not in ARCHITECTURES:
        raise make_choice_error("model", name, ARCHITECTURES)
    entry = ARCHITECTURES[name]
    return entry if isinstance(entry, Architecture) else Architecture(entry)


def register_architecture(name: str, builder: Builder, **traits: Any) -> None:
    """Make an architecture available to training, tuning and distillation in this process.

    Registering a name again replaces its builder. The export does not need the registration.

    Args:
        name: The value to pass as `model`. It cannot be a built-in name.
        builder: A function of a `Graph` and the keyword `units` that returns `graph.classify(...)`.
        **traits: Further fields of `Architecture`, such as `requires_encoder=True`.

    Example:
        >>> def build_mean_bilstm(graph, *, units):
        ...     states = bidirectional_lstm(units, [graph.words], graph.mask, name="words")
        ...     return graph.classify(pool(states, graph.mask)[0])
        >>> kerassent.register_architecture("mean-bilstm", build_mean_bilstm, uses_aspect=False)
    """
    if name in _RESERVED_NAMES:
        raise KerassentError(f"{name!r} is a built-in model. Choose another `name`.")
    if not callable(builder):
        raise KerassentError(f"`builder` must be callable; received {builder!r}.")
    ARCHITECTURES[name] = Architecture(builder, **traits)
