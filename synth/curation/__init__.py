"""Looking through a finished dataset, and making another without some of its samples."""
