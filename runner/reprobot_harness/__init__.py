"""The only code of ours inside a sandbox. It uses the standard library, torch and numpy, on Python 3.8 and later."""
