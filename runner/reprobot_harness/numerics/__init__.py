"""Measures a script's disagreeing values against float64, in a plain run and a traced run."""
