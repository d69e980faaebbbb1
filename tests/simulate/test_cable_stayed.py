from shmlib.modal import compute_mac
from shmlib.simulate.cable_stayed import simulate_crossing


def test_simulate_crossing_gives_distinct_responses_at_pylons(rng):
    x = simulate_crossing(3000, damaged=False, rng=rng)
    assert x.shape == (3000, 4)
    assert compute_mac(x[:, 0], x[:, 3]) < 0.9 < x.std(axis=0).max() / x.std()
