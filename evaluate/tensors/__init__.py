"""Devices, precision and grids of features."""
