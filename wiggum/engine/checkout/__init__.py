"""Whose each change is, and keeping all of it safe: commits, backups, work set aside, recovery, worktrees."""
