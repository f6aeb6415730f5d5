"""The machinery that turns a definition into a verdict: trials, tolerances and severity."""
