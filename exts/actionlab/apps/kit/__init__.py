"""The Isaac Sim extension. Only ``extension`` needs Kit."""
