# In a checkout this stands in for strategies/, which the wheel installs under this name.
from strategies import *  # noqa: F403
from strategies import __all__ as __all__
