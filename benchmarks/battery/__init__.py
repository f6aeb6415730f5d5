"""faithprop tested by Hypothesis: any model, method, form, statement and command together."""
