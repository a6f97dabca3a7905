"""Where actionlab meets Isaac Lab and rsl_rl: the entry point, launching, overrides, and every patch of the two."""
