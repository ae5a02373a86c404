"""Mechanical repairs, one to a module. Each says what it changed, and none invents an input."""
