"""Installs packages from conda-forge and from wheel indexes."""
