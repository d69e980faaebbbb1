"""Crack segmentation and measurement."""
