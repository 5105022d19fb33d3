"""The entry point of `python -m wiggum` and of the one-file bundle."""

import sys

from wiggum.cli import main

sys.exit(main())
