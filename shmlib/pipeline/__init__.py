"""Running notebooks, saving their results, the scorecard, working copies and exercises."""
