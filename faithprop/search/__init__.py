"""Looking for a violation among drawn cases, and shrinking it."""
