"""Confines issue code, with bubblewrap or Docker."""
