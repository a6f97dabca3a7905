"""evoBOT: a two-wheeled robot that balances, drives and carries loads."""
