import shutil

import pytest

from shmlib.papers.bridge_damage import make_paper_split
from shmlib.pipeline.config import PROFILES, load_params, parse_yaml
from tests.support import ROOT, replace_text


@pytest.fixture
def params_file(tmp_path, monkeypatch):
    """`params.yaml` in a directory without notebooks."""
    monkeypatch.chdir(tmp_path)
    return tmp_path / shutil.copy(ROOT / "params.yaml", "params.yaml")


@pytest.mark.parametrize("profile", PROFILES)
def test_load_params_returns_values_as_typed_without_notebooks(profile, params_file):
    params = load_params({"profile": profile})
    sections = parse_yaml(params_file.read_text())
    del sections["profile"]
    for name, section in sections.items():
        expected = {key: value for key, value in section.items() if key not in PROFILES}
        assert repr(params[name]) == repr(expected | section.get(profile, {}))


def test_load_params_accepts_file_without_section(params_file):
    text = params_file.read_text()
    params_file.write_text(text[: text.index("own_model:")])
    assert load_params().som.steps == 200


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("  undamaged: 50", "  undamagd: 50", "'beam.undamagd'; the nearest is 'beam.undamaged'"),
        ("  steps: 200", "  stepz: 200", "'som.stepz'; the nearest is 'som.steps'"),
        ("{trials: 200}", "{trails: 200}", "the nearest is 'threshold_search.trials'"),
        ("  smoke: {trials: 3}", "  smok: {trials: 3}", "the nearest is 'threshold_search.smoke'"),
        ("own_model:", "own_modle:", "'own_modle'; the nearest is 'own_model'"),
        ("profile: standard", "profil: standard", "'profil'; the nearest is 'profile'"),
        ("  steps: 200", "  steps: -5", r"som.steps = -5: .* greater than 0"),
        ("  steps: 200", "  steps: many", r"som.steps = 'many': .* integer"),
        ("  steps: 200\n", "", "som.steps is missing"),
    ],
)
def test_load_params_names_invalid_key(old, new, message, params_file):
    replace_text(params_file, old, new)
    with pytest.raises(ValueError, match=message):
        load_params()


def test_load_params_applies_profile_and_overrides(params_file):
    params = load_params({"profile": "smoke", "som.steps": 7})
    assert (params.networks.epochs, params.som.steps, params.dbn.learning_rate) == (3, 7, 0.001)


def test_load_params_validates_overrides(params_file):
    assert load_params({"dbn.layers": (8, 4)}).dbn.layers == [8, 4]
    with pytest.raises(ValueError, match=r"windows\.test_share = 20"):
        load_params({"windows.test_share": 20})


@pytest.mark.parametrize(
    ("key", "value", "reason"),
    [
        ("windows.window", 114200, "expected 1 to 6000, since rows_per_class = 6000"),
        ("windows.n_peaks", 572, "expected 1 to 571"),
        ("windows.test_share", 1, "less than 1"),
        ("glcm.distance", 128, "expected 1 to 127"),
        ("glcm.levels", 512, "256"),
        ("criterion.levels", [1], "2"),
        ("modal.noise", [], "at least 1"),
        ("damage_map.shape", [900], "at least 2"),
    ],
)
def test_load_params_names_setting_out_of_range(key, value, reason, params_file):
    with pytest.raises(ValueError, match=f"Invalid setting {key} = .*: .*{reason}"):
        load_params({key: value})


def test_make_paper_split_names_window_longer_than_record(params_file):
    with pytest.raises(ValueError, match=r"windows\.window=3000 .* 1 to 2859"):
        make_paper_split(None, load_params({"windows.window": 3000}))
