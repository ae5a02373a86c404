"""Checks and measures a host, for `reprobot doctor` and `reprobot benchmark`."""
