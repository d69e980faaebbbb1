import numpy as np
import pytest

from shmlib.evaluation.splits import make_group_folds


@pytest.mark.parametrize("seed", range(20))
def test_make_group_folds_separates_groups_and_trains_on_all_labels(seed):
    rng = np.random.default_rng(seed)
    groups = np.arange(20).repeat(rng.integers(1, 30, 20))
    labels = rng.permutation([0] * 2 + [1] * 5 + [2] * 13)[groups]
    folds = make_group_folds(labels, groups, 5, seed)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(groups)))
    for train, test in folds:
        assert not set(groups[train]) & set(groups[test])
        assert set(labels[train]) == {0, 1, 2}
