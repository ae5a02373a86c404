"""The files that `reprobot init` writes."""
