"""A module or package per verb: read the arguments, call down, print."""
