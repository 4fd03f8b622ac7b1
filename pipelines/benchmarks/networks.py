"""The parts that compare kerassent's networks with PyTorch and with the processor's peak."""

import statistics
from collections.abc import Iterator
from functools import cache
from typing import Any

from benchmarks.processes import call_isolated
from benchmarks.settings import Settings
from benchmarks.tables import print_table
from kerassent.runtime import has_bfloat16

PEER_NETWORKS = ("lstm", "td-lstm", "tc-lstm", "atae-lstm", "ian")
PEER_SIZE = 300  # of the vectors and of the hidden states
DEFAULT_SIZE = 128
# For each other network: the LSTMs that read a word, and the vectors concatenated in their input.
OTHER_NETWORKS = {
    "hierarchical": (2, 2),
    "word-attention": (2, 2),
    "clause-attention": (2, 2),
    "hierarchical-bilstm": (2, 2),
    "lstm-mean": (1, 1),
    "td-lstm-attention": (1, 1),
    "ram": (2, 1),
}
FLOP_MULTIPLES = {"training": 3, "scoring": 1}  # relative to one forward pass


def report_peers(settings: Settings) -> None:
    """Five LSTM networks against PyTorch."""

    def generate_rows(name: str) -> Iterator[list[Any]]:
        arguments = ("torch_lstms.measure_network", name, settings.examples, PEER_SIZE)
        research, optimized = (
            call_isolated(*arguments, optimize, has_bfloat16(), python=settings.torch_python)
            for optimize in (False, True)
        )
        own = _measure_network(settings, name, PEER_SIZE, settings.examples)
        for task, multiple in FLOP_MULTIPLES.items():
            flop = multiple * optimized["flop"]
            rates = [_format_rate(side[task], flop) for side in (own, research, optimized)]
            ratios = [f"{own[task] / peer[task]:.1f}x" for peer in (research, optimized)]
            yield [f"`{name}`", task, *rates, *ratios]

    header = ["Network", "Examples/s", "kerassent", "PyTorch, research", "PyTorch, optimized"]
    rows = (row for name in PEER_NETWORKS for row in generate_rows(name))
    print_table([*header, "Over research", "Over optimized"], rows)
    print(f"\nPercentages are of the float32 peak, {_measure_peak_flops() / 1e9:.0f} GFLOP/s.")


def report_networks(settings: Settings) -> None:
    """The networks that have no PyTorch peer."""
    word_count = statistics.mean(len(row["text"].split()) for row in settings.examples)

    def measure_row(name: str) -> list[str]:
        rates = _measure_network(settings, name, DEFAULT_SIZE, settings.examples)
        lstm_count, vector_count = OTHER_NETWORKS[name]
        flop = word_count * lstm_count * 2 * (vector_count + 1) * DEFAULT_SIZE * 4 * DEFAULT_SIZE
        cells = (_format_rate(rates[task], n * flop) for task, n in FLOP_MULTIPLES.items())
        return [f"`{name}`", *cells]

    header = [f"Examples/s at {DEFAULT_SIZE} units", "Training", "Scoring"]
    print_table(header, map(measure_row, OTHER_NETWORKS))


def report_encoders(settings: Settings) -> None:
    """A fine-tuned encoder against PyTorch, and BERT-base's scoring rate in PyTorch."""
    source, examples = "intfloat/e5-small-v2", settings.examples[:640]
    function, python = "torch_encoders.measure_encoder", settings.torch_python
    peer = call_isolated(function, source, examples, True, python=python)
    own = _measure_network(settings, "pooled", source, examples)
    rows = (
        [
            task,
            *(_format_rate(side[task], multiple * peer["flop"]) for side in (own, peer)),
            f"{own[task] / peer[task]:.1f}x",
        ]
        for task, multiple in FLOP_MULTIPLES.items()
    )
    print_table([f"`{source}`, examples/s", "kerassent", "PyTorch", "Ratio"], rows)
    source = "google-bert/bert-base-uncased"
    bert = call_isolated(function, source, examples[:320], False, python=python)
    rates = [_format_rate(bert[order], bert["flop"]) for order in ("scoring", "sorted")]
    header = ["BERT-base in PyTorch, examples/s", "Sorted by length", "One example, ms"]
    print_table(header, [[*rates, 1000 / bert["single"]]])


def _measure_network(
    settings: Settings, name: str, source: int | str, examples: list[dict[str, Any]]
) -> dict[str, float]:
    function = "network_timings.measure_network"
    return call_isolated(function, name, examples, source, settings.directory / name)


@cache
def _measure_peak_flops() -> float:
    return call_isolated("network_timings.measure_peak_flops")


def _format_rate(rate: float, flop_per_example: float) -> str:
    return f"{rate:,.0f} ({rate * flop_per_example / _measure_peak_flops():.0%})"
