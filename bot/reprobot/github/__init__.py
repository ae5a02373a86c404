"""GitHub's API, as far as the bot needs it. Every request is explicit, so that each one can be counted."""
