"""Grids and searches over presets and overrides, on Ray Tune."""
