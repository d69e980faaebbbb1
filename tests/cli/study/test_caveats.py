import numpy as np
import pandas as pd
import pytest

from shmlib.cli.study.caveats import find_confounders, list_findings
from tests.support import simulate_resonance, write_csv


def test_list_findings_includes_reader_notes_and_unused_settings(data, open_study):
    path = data / "loose/loose03.csv"
    pd.read_csv(path).assign(operator="N").drop(index=range(5, 9)).to_csv(path, index=False)
    study = open_study(data, in_line=True, folds=12)
    text = " ".join(list_findings(study))
    assert "In loose/loose03.csv: The text column 'operator' is left out." in text
    assert "In loose/loose03.csv: There are gaps" in text
    assert "in_line is not used" in text
    assert "10 folds and not 12" in text


@pytest.mark.parametrize(
    ("confounder", "change"),
    [
        ("length", lambda x: x[:1500]),
        ("offset", lambda x: x + 0.5),
        ("channel presence", lambda x: x * [1, 1, np.nan]),
    ],
)
def test_find_confounders_names_file_property(confounder, change, data, open_dataset, rng):
    assert find_confounders(open_dataset(data)) == {}
    for path in (data / "loose").iterdir():
        write_csv(path, change(simulate_resonance(rng)))
    dataset = open_dataset(data)
    assert list(find_confounders(dataset)) == [confounder]
    assert dataset.source.channels == list("ab" if confounder == "channel presence" else "abc")
