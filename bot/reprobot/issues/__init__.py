"""How the bot answers on an issue, as pure functions of the issue, its timeline and the config."""
