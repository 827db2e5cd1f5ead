"""What a fit leaves: immutable records, read by predictions, files, exports and plots."""
