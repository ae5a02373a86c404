"""Writes the comment. Untrusted text goes through `markdown.code` or `markdown.fence`, and nowhere else."""
