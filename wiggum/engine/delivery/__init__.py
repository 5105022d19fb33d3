"""The way from a copy to the user's folder. A delivery overwrites nothing of theirs."""
