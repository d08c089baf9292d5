"""Sliding-window detectors: scanning, training, grouping and model files."""
