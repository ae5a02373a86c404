"""Tools for those who develop reprobot. They are not installed."""
