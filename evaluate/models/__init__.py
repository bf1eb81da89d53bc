"""Fitting, saving, loading, teaching and exporting a model."""
