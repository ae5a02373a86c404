"""Follows a script into the processes that it starts: ranks, DataLoader workers and other children."""
