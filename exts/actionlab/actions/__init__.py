"""The generalized action and the hold. Import their configurations from :mod:`actionlab`."""
