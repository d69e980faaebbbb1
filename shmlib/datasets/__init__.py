"""The data sets that stages build and notebooks load."""
