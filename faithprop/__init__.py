"""Does this explainer tell the truth about the model? If not, a small case where it does not."""

import lazy_loader

# The names are listed in __init__.pyi, and imported on first use: pytest loads this package for
# its plugin in every project.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
