"""95% confidence intervals from clustered samples: for a mean of proportions, and a difference.

The first has three steps: the effective sample size of each class, a binomial interval for each
class, and their combination by the method of variance estimates recovery (MOVER).
"""

import numpy as np
from scipy import optimize, special, stats

from shmlib.arrays import FloatArray

_TAIL_PROBABILITY = 0.025
# The weight of the observed count in the tail; empirical. 0.5 gives the mid-p interval, which
# undercovers with three or four groups, and 1 gives Clopper-Pearson, which is conservative.
_TIE_WEIGHT = 0.8
# The prior's grid of intraclass correlations, from independent samples to exact duplicates.
_CORRELATIONS = special.expit(np.linspace(-4.5, 7, 25))
# The prior weight, in groups, of the pseudo-group of a difference. With 0.5, as in Jeffreys'
# interval, coverage falls to 92% where the methods differ only by failing entire groups.
_PSEUDO_GROUP_WEIGHT = 0.6
# The prior count of entire groups lost, against which the observed differences are weighed.
_PRIOR_FAILED_GROUPS = 3.0


def compute_mean_rate_interval(successes: FloatArray, trials: FloatArray) -> tuple[float, float]:
    """Compute the 95% confidence interval of the mean over classes of the success rate.

    Parameters
    ----------
    successes, trials : ndarray of shape (n_groups, n_classes)
        The number of correct predictions, and of samples, in each group and class.

    Returns
    -------
    low, high : float
        The confidence limits.

    References
    ----------
    Kish (1965), "Survey Sampling", for the effective sample size.

    Zou and Donner (2008), "Construction of confidence limits about effect measures: a general
    approach", Statistics in Medicine 27, for MOVER.
    """
    rates = successes.sum(axis=0) / trials.sum(axis=0)
    margins = map(_compute_margins, successes.T, trials.T, strict=True)
    lower_margins, upper_margins = np.transpose(list(margins))
    # Classes that share groups can be correlated. A negative correlation is treated as zero.
    residuals = successes - rates * trials
    residuals /= np.maximum(np.linalg.norm(residuals, axis=0), 1e-12)
    correlation = np.maximum(residuals.T @ residuals, np.eye(len(rates)))
    low = rates.mean() - np.sqrt(lower_margins @ correlation @ lower_margins) / len(rates)
    high = rates.mean() + np.sqrt(upper_margins @ correlation @ upper_margins) / len(rates)
    # MOVER is too narrow for very few samples, so include the pooled binomial interval.
    pooled_size, weight = np.array([trials.sum()]), np.ones(1)
    low = min(low, _solve_lower_limit(rates.mean(), pooled_size, weight))
    high = max(high, 1 - _solve_lower_limit(1 - rates.mean(), pooled_size, weight))
    return max(float(low), 0.0), min(float(high), 1.0)


def _compute_margins(successes: FloatArray, trials: FloatArray) -> tuple[float, float]:
    """Compute the distances from one class's rate to its lower and upper confidence limits."""
    successes, trials = successes[trials > 0], trials[trials > 0]
    rate = float(successes.sum() / trials.sum())
    sizes, weights = _estimate_effective_sizes(successes, trials)
    lower_margin = rate - _solve_lower_limit(rate, sizes, weights)
    return lower_margin, 1 - rate - _solve_lower_limit(1 - rate, sizes, weights)


def _estimate_effective_sizes(
    successes: FloatArray, trials: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return Kish's effective sample size at each of `_CORRELATIONS`, and its posterior weight.

    Errors that are scattered over the groups indicate a low correlation, and errors that fill
    entire groups a high one. Groups without errors are uninformative.
    """
    weighted_group_size = np.sum(trials**2) / trials.sum()
    sizes = trials.sum() / (1 + (weighted_group_size - 1) * _CORRELATIONS)
    rate = (successes.sum() / trials.sum() * sizes + 0.5) / (sizes + 1)  # under Jeffreys' prior
    concentration = 1 / _CORRELATIONS - 1
    counts, multiplicities = np.unique(np.c_[successes, trials], axis=0, return_counts=True)
    log_likelihoods = multiplicities @ stats.betabinom.logpmf(
        counts[:, :1], counts[:, 1:], rate * concentration, (1 - rate) * concentration
    )
    # The rate was estimated from the same counts: integrate it out by Laplace's approximation.
    return sizes, special.softmax(log_likelihoods - np.log(sizes) / 2)


def _solve_lower_limit(rate: float, sizes: FloatArray, weights: FloatArray) -> float:
    """Solve for the lower confidence limit of `rate`, under a mixture of sample `sizes`."""
    if rate == 0:
        return 0.0
    successes, failures = rate * sizes, (1 - rate) * sizes

    def compute_tail_excess(true_rate: float) -> float:
        p_at_least = special.betainc(successes, failures + 1, true_rate)
        p_greater = special.betainc(successes + 1, failures, true_rate) if rate < 1 else 0
        tails = _TIE_WEIGHT * p_at_least + (1 - _TIE_WEIGHT) * p_greater
        return float(weights @ tails - _TAIL_PROBABILITY)

    return min(optimize.brentq(compute_tail_excess, 0, 1), rate)


def compute_difference_interval(
    differences: FloatArray, weights: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Compute the 95% confidence interval of a weighted mean of per-group differences.

    The limits are quantiles of a Bayesian bootstrap of the groups, approximated from three moments.
    Each limit adds one adverse pseudo-group, for a failure too rare to be in the sample. Without
    it, equal differences would give an interval of zero width.

    Parameters
    ----------
    differences : ndarray of shape (..., n_groups)
        The difference of two accuracies in each group, from -1 to 1.
    weights : ndarray of shape (..., n_groups)
        The weight of each group. They sum to 1.

    Returns
    -------
    low, high : ndarray of shape (...)
        The confidence limits.

    References
    ----------
    Rubin (1981), "The Bayesian bootstrap", The Annals of Statistics 9.
    """
    low = _compute_lower_quantile(differences, weights)
    return low, -_compute_lower_quantile(-differences, weights)


def _compute_lower_quantile(differences: FloatArray, weights: FloatArray) -> FloatArray:
    """Compute the lower limit of `compute_difference_interval`."""
    # The pseudo-group is lost entirely, unless many small differences indicate scattered errors.
    loss = (np.sum(differences**2, axis=-1, keepdims=True) + _PRIOR_FAILED_GROUPS) / (
        np.sum(np.abs(differences), axis=-1, keepdims=True) + _PRIOR_FAILED_GROUPS
    )
    counts = np.append(np.ones(differences.shape[-1]), _PSEUDO_GROUP_WEIGHT)
    values = np.concatenate([differences, -loss], axis=-1)
    weights = np.concatenate([weights, np.sum(weights**2, axis=-1, keepdims=True)], axis=-1)
    weights /= (weights @ counts)[..., None]
    mean = (weights * values) @ counts
    residuals, inverse_size = weights * (values - mean[..., None]), weights**2 @ counts
    # The moments of a mean under Dirichlet weights, which are exact for groups of equal weight.
    variance = residuals**2 @ counts / (1 + inverse_size)
    third_moment = 2 * residuals**3 @ counts / ((1 + inverse_size) * (1 + 2 * inverse_size))
    std = np.sqrt(variance) + 1e-12
    return np.maximum(mean + std * stats.pearson3.ppf(_TAIL_PROBABILITY, third_moment / std**3), -1)
