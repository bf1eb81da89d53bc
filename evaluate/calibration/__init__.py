"""What good photos decide: folds, strays and the threshold. Nothing here needs torch."""
