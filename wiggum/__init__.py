"""wiggum drives a coding agent through a plan, and checks every claim that it makes."""

import sys

if sys.version_info < (3, 9):  # noqa: UP036
    sys.exit("Error: wiggum needs Python 3.9 or later.")

__version__ = "1.0.0"
