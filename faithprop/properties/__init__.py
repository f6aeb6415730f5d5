"""The definitions alone. `judging` holds the machinery, and `suites` lists them."""
