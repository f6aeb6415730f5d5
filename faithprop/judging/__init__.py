"""The machinery that turns a definition into a verdict: trials, allowances and severity."""
