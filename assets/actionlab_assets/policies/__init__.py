"""Trained policies, one run folder each."""
