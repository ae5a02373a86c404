"""The bot's manners over an issue's life, as pure functions of the issue, its timeline and the config."""
