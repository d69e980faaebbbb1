"""`shmlib modes`: the natural frequencies, damping ratios and mode shapes of records."""
