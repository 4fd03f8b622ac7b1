"""The preset recipe, at toy size."""

from dataclasses import replace

import numpy as np

from kerassent.data.corpora import load_documents
from kerassent.experiments import bundling
from kerassent.experiments.bundled_data import BundledData
from kerassent.preprocessing.vectors import load_vectors
from kerassent.schema.documents import Document
from kerassent.schema.examples import Example
from kerassent.training.config import TrainingConfig


def test_build_distills_and_resumes(sources, monkeypatch, tmp_path):
    documents = load_documents("supplement")["train"][:40]
    data = BundledData(documents[:30], documents[:20], [Document(d.text) for d in documents[30:]])
    config = TrainingConfig(units=4, epochs=1, options={"depth": 1})
    distillation = bundling.DistillationRecipe(
        teacher="tiny", teacher_config=config, student_config=config
    )
    recipe = replace(
        bundling.RECIPES["bundled"],
        build_data=lambda seed: data,
        config=config,
        distillation=distillation,
    )
    vectors = load_vectors("random", [Example(each.text) for each in documents], size=8)
    monkeypatch.setattr(bundling, "PretrainedEncoder", lambda name: sources["uncased"])
    monkeypatch.setattr(bundling, "_ALIAS_SETS", ())

    first = bundling.build_preset(recipe, vectors, tmp_path)
    with np.load(tmp_path / "supervised.npz") as before, np.load(tmp_path / "student.npz") as after:
        assert not np.array_equal(before["polarity/kernel"], after["polarity/kernel"])
    monkeypatch.delattr(bundling, "fit_tagger")  # a resumed run trains nothing
    resumed = bundling.build_preset(recipe, vectors, tmp_path)
    for expected, actual in zip(
        first.model.get_weights(), resumed.model.get_weights(), strict=True
    ):
        np.testing.assert_array_equal(actual, expected)
