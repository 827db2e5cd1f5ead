"""Models that fit a few kilobytes, beside trees that do."""
