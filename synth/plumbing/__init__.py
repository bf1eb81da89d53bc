"""What both commands need: errors, progress, files, images and running jobs."""
