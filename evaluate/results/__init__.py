"""From scores to figures: metrics, the records of a run, summaries and comparisons."""
