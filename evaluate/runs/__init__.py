"""A run: its experiments, where they go, and the folder that they fill."""
