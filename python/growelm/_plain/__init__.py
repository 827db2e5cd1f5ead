"""The estimators that grow to a size or a target, on numbers."""
