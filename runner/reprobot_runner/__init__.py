"""Runs issue code on a runner. This is the untrusted side: it never sees a token and never imports the bot."""
