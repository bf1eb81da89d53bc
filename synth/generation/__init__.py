"""The jobs that turn photos and a recipe into a dataset, a preview or a first recipe."""
