"""Recipes, trials and their work. Only `tracking` knows MLflow."""
