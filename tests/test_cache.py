"""A cached fit is never stale."""

from types import SimpleNamespace

import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from shmlib import SOMClassifier, cache, dependencies


@pytest.fixture
def fit_calls(tmp_path, monkeypatch):
    """Enable the cache, and record each call of `SOMClassifier.fit`, which trains nothing."""
    calls = []
    monkeypatch.setattr(SOMClassifier, "fit", lambda model, X, y: calls.append(model))
    cache.set_cache_directory(tmp_path)
    yield calls
    cache.set_cache_directory(None)


def test_fit_cached_refits_only_after_relevant_change(fit_calls, rng, tmp_path, monkeypatch):
    X, y = rng.normal(size=(30, 2)), [0, 1] * 15

    def is_refitted(steps=50):
        call_count = len(fit_calls)
        cache.fit_cached(make_pipeline(StandardScaler(), SOMClassifier(steps=steps)), X, y)
        return len(fit_calls) > call_count

    def edit_source(path):
        monkeypatch.setitem(dependencies._SOURCES, path, dependencies._SOURCES[path] + "# edited")

    assert is_refitted()
    assert not is_refitted()
    assert is_refitted(steps=51)
    X[0, 0] += 1e-9
    assert is_refitted()
    edit_source("shmlib/plots/style.py")
    edit_source("shmlib/models/dbn.py")
    assert not is_refitted()
    for path in ("shmlib/models/som.py", "shmlib/models/base.py", "shmlib/arrays.py"):
        edit_source(path)
        assert is_refitted()
    cache.set_cache_directory(tmp_path, pins="numpy==9")
    assert is_refitted()
    monkeypatch.setattr(
        cache, "distributions", lambda: [SimpleNamespace(name="numpy", version="9")]
    )
    cache.set_cache_directory(tmp_path, pins="numpy==9")
    assert is_refitted()
    assert not is_refitted()


def scale_features(X):
    return 2 * X


@pytest.mark.parametrize("function", [scale_features, lambda X: X])
def test_fit_cached_always_runs_unversioned_code(function, fit_calls, rng):
    X, model = (
        rng.normal(size=(30, 2)),
        make_pipeline(FunctionTransformer(function), SOMClassifier()),
    )
    for _ in range(2):
        cache.fit_cached(model, X, [0, 1] * 15)
    assert len(fit_calls) == 2
