"""Five of the architectures in PyTorch: as research code runs them, and optimized."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence

from benchmarks.timing import measure_rate

Batch = dict[str, Tensor]


class Network(nn.Module):
    def __init__(self, name: str, vocabulary_size: int, size: int, *, packed: bool) -> None:
        super().__init__()
        self.name, self.packed = name, packed
        self.embedding = nn.Embedding.from_pretrained(0.4 * torch.randn(vocabulary_size, size))
        width = 2 * size if name in ("tc-lstm", "atae-lstm") else size
        lstm_count = 1 if name in ("lstm", "atae-lstm") else 2
        self.lstms = nn.ModuleList(
            nn.LSTM(width, size, batch_first=True) for _ in range(lstm_count)
        )
        self.projections = nn.ModuleList(nn.Linear(size, size) for _ in range(3))
        self.scorer, self.classifier = nn.Linear(size, 1), nn.Linear(lstm_count * size, 3)

    def run_lstm(
        self, index: int, ids: Tensor, aspect: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Return every hidden state of LSTM `index`, and the last."""
        vectors, lengths = self.embedding(ids), ids.count_nonzero(dim=1)
        if aspect is not None:
            vectors = torch.cat([vectors, aspect[:, None].expand_as(vectors)], dim=2)
        if not self.packed:  # oneDNN's fused LSTM takes padded batches only
            states = self.lstms[index](vectors)[0]
            return states, states[torch.arange(len(ids)), lengths - 1]
        states, (last, _) = self.lstms[index](pack_padded_sequence(vectors, lengths, True, False))
        uses_attention = self.name in ("atae-lstm", "ian")
        return pad_packed_sequence(states, True)[0] if uses_attention else last, last[0]

    def forward(self, batch: Batch) -> Tensor:
        text, term = batch["text"], batch["term"]
        aspect = _average_states(self.embedding(term), term)
        if self.name == "lstm":
            features = [self.run_lstm(0, text)[1]]
        elif self.name in ("td-lstm", "tc-lstm"):
            appended = aspect if self.name == "tc-lstm" else None
            features = [
                self.run_lstm(n, batch[s], appended)[1] for n, s in enumerate(("left", "right"))
            ]
        elif self.name == "atae-lstm":
            states, last = self.run_lstm(0, text, aspect)
            scores = self.scorer(
                torch.tanh(self.projections[0](states) + self.projections[1](aspect)[:, None])
            )
            features = [
                torch.tanh(self.projections[2](_apply_attention(states, text, scores)) + last)
            ]
        else:
            sides = [(self.run_lstm(n, ids)[0], ids) for n, ids in enumerate((text, term))]
            queries = [
                self.projections[n](_average_states(*side))
                for n, side in enumerate(reversed(sides))
            ]
            features = [
                _apply_attention(states, ids, torch.tanh(states @ query[:, :, None]))
                for (states, ids), query in zip(sides, queries, strict=True)
            ]
        return self.classifier(torch.cat(features, dim=1))


def _average_states(states: Tensor, ids: Tensor) -> Tensor:
    return (states * (ids > 0)[:, :, None]).sum(dim=1) / ids.count_nonzero(dim=1)[:, None]


def _apply_attention(states: Tensor, ids: Tensor, scores: Tensor) -> Tensor:
    return (states * scores.masked_fill((ids == 0)[:, :, None], -1e4).softmax(dim=1)).sum(dim=1)


def measure_network(
    name: str, examples: list[dict[str, Any]], size: int, optimized: bool, has_bfloat16: bool
) -> dict[str, float]:
    """Return examples/s and the LSTMs' FLOP per example. Tokenizing and batching are not timed."""
    torch.manual_seed(0)
    vocabulary: dict[str, int] = {}

    def encode_text(text: str) -> Tensor:
        words = text.lower().split()
        return torch.tensor([vocabulary.setdefault(word, len(vocabulary) + 1) for word in words])

    fields = {
        "text": [encode_text(row["text"]) for row in examples],
        "term": [encode_text(row["aspect"]) for row in examples],
        "left": [encode_text(row["text"][: row["end"]]) for row in examples],
        "right": [encode_text(row["text"][row["start"] :]).flip(0) for row in examples],
    }
    inputs = {"td-lstm": ["left", "right"], "tc-lstm": ["left", "right"], "ian": ["text", "term"]}
    sides = inputs.get(name, ["text"])
    order = torch.randperm(len(examples)).tolist()
    if optimized:
        order.sort(key=lambda row: [len(fields[side][row]) // 3 for side in sides])
    model = Network(name, len(vocabulary) + 1, size, packed=not optimized)
    optimizer = torch.optim.Adam(
        [p for p in model.parameters() if p.requires_grad], fused=optimized
    )
    precision = torch.autocast("cpu", torch.bfloat16, enabled=optimized and has_bfloat16)

    def make_batches(batch_size: int) -> list[Batch]:
        return [
            {field: pad_sequence([v[row] for row in rows], True) for field, v in fields.items()}
            for rows in torch.tensor(order).split(batch_size)
        ]

    def train_batch(batch: Batch) -> None:
        optimizer.zero_grad()
        with precision:
            loss = nn.functional.cross_entropy(model(batch), batch["term"][:, 0] % 3)
        loss.backward()
        optimizer.step()

    @torch.inference_mode()
    def score_batch(batch: Batch) -> None:
        with precision:
            model(batch).softmax(dim=1)

    steps = sum(len(ids) for side in sides for ids in fields[side]) / len(examples)
    return {
        "training": measure_rate(train_batch, make_batches(32), len(examples), 3),
        "scoring": measure_rate(score_batch, make_batches(256), len(examples), 3),
        "flop": 2 * steps * sum(weight.numel() for weight in model.lstms[0].parameters()),
    }
