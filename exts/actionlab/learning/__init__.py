"""PPO over decisions, built on rsl_rl."""
