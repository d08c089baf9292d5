"""What MLflow imports to load a logged detector. Stored models name this module, so it stays."""

from rcov.runner.tracking.models import LoggedDetector

_load_pyfunc = LoggedDetector
