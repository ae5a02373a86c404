"""Runs inside a sandbox. It uses only the standard library, torch and numpy, on Python 3.8 and later."""
