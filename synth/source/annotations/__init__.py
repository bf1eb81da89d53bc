"""The files that labelling tools write, read as regions on photos."""
