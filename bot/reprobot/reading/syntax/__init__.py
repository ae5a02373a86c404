"""Parses a stranger's Python without running it, and answers questions about its syntax tree."""
