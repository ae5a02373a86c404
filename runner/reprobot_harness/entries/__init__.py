"""The kinds of task that a sandbox runs. Each module has `main(payload, emit)`, which returns the exit code."""
