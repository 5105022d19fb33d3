#!/usr/bin/env python3
"""Runs the package beside this file. Python follows a symlink to find it."""

import sys

from wiggum.cli import main

if __name__ == "__main__":
    sys.exit(main())
