"""The Unitree Go1, in the tasks of both papers."""
