"""Scenarios, metrics and reports."""
