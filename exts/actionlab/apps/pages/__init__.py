"""The HTML pages that the commands write."""
