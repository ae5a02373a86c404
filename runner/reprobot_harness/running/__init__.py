"""Runs a script or a test command, and ends it as the interpreter would."""
