"""GitHub, through `gh api` alone. gh holds the login, and this is the only code that calls it."""
