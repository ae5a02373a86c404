"""Turns an issue's text into a Report. Pure: it runs nothing, opens nothing and follows no link."""

from reprobot.reading.reader import read

__all__ = ["read"]
