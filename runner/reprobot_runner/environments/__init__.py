"""Finds or builds the Python environment for a torch version, and checks that it works."""
