"""Sees what a script prints, compares and raises, without changing what it computes."""
