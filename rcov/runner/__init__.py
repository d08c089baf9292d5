"""Recipes, runs, tracking and reports. Only this package knows MLflow."""
