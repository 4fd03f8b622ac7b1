"""The two papers' tables: which runs each row needs, and the published results."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Setup(NamedTuple):
    model: str
    data: str = "twitter"
    method: str | None = None  # learn the vectors from `amazon_reviews` by this method
    size: int | None = None  # the dimension of both the vectors and the states


class CellSpec(NamedTuple):
    setup: Setup
    metric: str
    published: float | None


class Row(NamedTuple):
    title: str
    cells: list[CellSpec]


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    rows: list[Row] = field(default_factory=list)


_TANG = {  # accuracy, macro-F1
    "svm-indep": (0.627, 0.602),
    "svm-dep": (0.634, 0.633),
    "recursive-nn": (0.630, 0.628),
    "adarnn": (0.649, 0.644),
    "adarnn-labels": (0.658, 0.655),
    "adarnn-comb": (0.663, 0.659),
    "target-dep": (0.697, 0.680),
    "target-dep-plus": (0.711, 0.699),
    "lstm": (0.665, 0.647),
    "td-lstm": (0.708, 0.690),
    "tc-lstm": (0.715, 0.695),
    "td-lstm-attention": (0.65, None),  # "around 65%", in section 3.5
}
_TANG_SECONDS = {"lstm": (27, 95, 329), "td-lstm": (20, 93, 274), "tc-lstm": (65, 280, 1165)}
_WANG = {  # accuracy, then macro-F1, each for restaurants and then laptops
    "majority": (0.537, 0.570, 0.233, 0.242),
    "lstm-mean": (0.735, 0.734, 0.617, 0.608),
    "tc-lstm": (0.747, 0.745, 0.634, 0.622),
    "atae-lstm": (0.752, 0.747, 0.641, 0.637),
    "ram": (0.767, 0.759, 0.645, 0.639),
    "ian": (0.755, 0.753, 0.639, 0.625),
    "sentiue": (0.787, 0.793, 0.660, 0.634),
    "hierarchical-bilstm": (0.763, 0.767, 0.647, 0.632),
    "word-attention": (0.789, 0.785, 0.662, 0.646),
    "clause-attention": (0.783, 0.779, 0.659, 0.647),
    "hierarchical": (0.809, 0.816, 0.685, 0.667),
}
_DOMAINS = ("restaurants", "laptops")
_METHODS = ("sswe-h", "sswe-r", "sswe-u", "pte", None)
_SIZES = (50, 100, 200)


def _build_wang_rows(metric: str, first_index: int) -> list[Row]:
    return [
        Row(
            model,
            [
                CellSpec(Setup(model, f"semeval15_{domain}"), metric, figures[index])
                for index, domain in enumerate(_DOMAINS, first_index)
            ],
        )
        for model, figures in _WANG.items()
    ]


TABLES = {
    "tang": Table(
        "Tang et al., Table 1: Twitter",
        ["Accuracy", "Macro-F1"],
        [
            Row(
                model,
                [
                    CellSpec(Setup(model), "accuracy", accuracy),
                    CellSpec(Setup(model), "macro_f1", f1),
                ],
            )
            for model, (accuracy, f1) in _TANG.items()
        ],
    ),
    "tang-vectors": Table(
        "Tang et al., Figure 3: accuracy with 50-dimensional vectors",
        list(_TANG_SECONDS),
        [
            Row(
                method or "general",
                [
                    CellSpec(Setup(model, method=method, size=50), "accuracy", None)
                    for model in _TANG_SECONDS
                ],
            )
            for method in _METHODS
        ],
    ),
    "tang-sizes": Table(
        "Tang et al., Figure 3 and Table 2: size of the vectors and states",
        ["Accuracy", "Seconds per epoch"],
        [
            Row(
                f"{model}, {size}",
                [
                    CellSpec(Setup(model, size=size), "accuracy", None),
                    CellSpec(Setup(model, size=size), "seconds", seconds),
                ],
            )
            for model, figures in _TANG_SECONDS.items()
            for size, seconds in zip(_SIZES, figures, strict=True)
        ],
    ),
    "wang-accuracy": Table(
        "Wang et al., Table 1: accuracy on SemEval-2015",
        [domain.title() for domain in _DOMAINS],
        _build_wang_rows("accuracy", 0),
    ),
    "wang-f1": Table(
        "Wang et al., Table 2: macro-F1, by their definition",
        [domain.title() for domain in _DOMAINS],
        _build_wang_rows("macro_f1_wang", 2),
    ),
}
