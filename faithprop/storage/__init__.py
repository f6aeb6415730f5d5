"""Cases on disk, as concrete arrays in JSON: no pickle, and nothing rebuilt from a seed."""
