"""The plan stage: decides what an event asks for, and what may run."""
