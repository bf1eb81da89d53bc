"""Verdicts on new photos, from a saved model or an exported one."""
