"""What keeps a script from running as posted."""
