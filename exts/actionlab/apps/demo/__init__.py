"""Driving a trained robot in the browser."""
