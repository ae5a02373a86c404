"""Parses untrusted Python without running it, and answers questions about its syntax tree."""
