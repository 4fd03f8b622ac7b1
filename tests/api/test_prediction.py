import pandas as pd
import pytest

from kerassent.api.prediction import BatchPrediction
from kerassent.errors import KerassentError


def test_every_row_has_a_prediction_or_an_error(predictor, tmp_path):
    source, output = tmp_path / "in.csv", tmp_path / "out.csv"
    source.write_text("text,aspect\n@shop the soup was superb,soup\nThe tea,tea,cold\nOk,cake\n")
    BatchPrediction(predictor.path, source, output).write()
    scored, unreadable, unmatched = pd.read_csv(output).itertuples()
    assert scored.text[int(scored.start) : int(scored.end)] == "soup"
    assert scored.polarity in predictor.labels
    assert "3 cells" in unreadable.error and pd.isna(unreadable.polarity)
    assert unmatched.error and pd.isna(unmatched.polarity)


def test_output_is_checked_before_the_model_is_loaded(tmp_path):
    (source := tmp_path / "in.csv").write_text("text,aspect\nHot tea,tea\n")
    with pytest.raises(KerassentError, match="is an input"):
        BatchPrediction(tmp_path / "missing-model", source, source)
