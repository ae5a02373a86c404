"""Decides what to run for a report."""
