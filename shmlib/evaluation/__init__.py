"""Cross-validation splits, scores with confidence intervals, permutation tests and `audit`."""
