"""What people use: the command line, the Python functions, the demo, the Isaac Sim window and the pages."""
