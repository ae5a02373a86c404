"""Runs cells in sandboxes and records their results."""
