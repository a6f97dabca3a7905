"""Reading robots' logs, for system identification."""
