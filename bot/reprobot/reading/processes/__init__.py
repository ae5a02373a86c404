"""Reads how many ranks and GPUs a script needs, and finds a rank's failure inside the output of its launcher."""
