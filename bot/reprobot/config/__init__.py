"""A repository's `.github/reprobot.yml`."""

from reprobot.config.loading import load, parse
from reprobot.config.model import Config

PATH = ".github/reprobot.yml"

__all__ = ["PATH", "Config", "load", "parse"]
