"""Multiplying a few real defects: masks for them, transplants of them, and a fitted mixture."""
