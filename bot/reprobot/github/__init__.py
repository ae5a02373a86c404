"""The client for GitHub's API. Every request is explicit, so that each one can be counted."""
