"""Cuts a post into pieces of prose, code, commands and output, by what each holds and not by its label."""
