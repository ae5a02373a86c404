"""Puts pieces of code together into scripts, and tells the repro from workarounds and quoted code."""
