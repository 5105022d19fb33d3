"""Judging work: the checks, the guard, the review, and the verdict."""
