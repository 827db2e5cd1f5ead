"""What the plain and the automatic estimators share."""
