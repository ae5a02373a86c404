"""Process 1 of a sandbox: it imports torch once, forks each task, holds it to its limits and clears up after it."""
