"""Using a model: scan, search, grouping and model files."""
