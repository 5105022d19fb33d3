"""The operating system: child processes, the process table, git, files and the clock."""
