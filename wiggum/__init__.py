"""wiggum drives a coding agent through a plan, and checks every claim that it makes."""

__version__ = "1.0.0"
