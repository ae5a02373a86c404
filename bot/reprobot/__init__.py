"""The trusted side: it holds the token, never runs issue code and never imports torch."""
