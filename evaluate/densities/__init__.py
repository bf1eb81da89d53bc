"""Gaussian densities, and the statistics that they are fitted from."""
