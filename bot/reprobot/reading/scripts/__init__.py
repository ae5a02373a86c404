"""Puts pieces of code together into scripts, and tells the repro from what only stands near it."""
