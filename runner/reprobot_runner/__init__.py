"""The untrusted side: it runs issue code, never sees a token and never imports the bot."""
