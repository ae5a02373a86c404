"""Keeps built folders on disk, shared between jobs and capped in size."""
