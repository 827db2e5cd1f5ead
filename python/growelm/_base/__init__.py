"""Types, checks of parameters, and optional dependencies."""
