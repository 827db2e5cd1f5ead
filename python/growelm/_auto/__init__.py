"""The estimators that need no tuning, on any table."""
