"""Generated models as objects of other libraries, for explainers that read their parts."""
