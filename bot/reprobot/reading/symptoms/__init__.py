"""What the reporter says goes wrong."""
