"""Scikit-learn estimators: nothing here reads a file or draws."""
