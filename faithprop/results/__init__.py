"""What runs found, as records that compute nothing."""
