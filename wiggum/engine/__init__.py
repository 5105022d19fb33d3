"""The engine carries out a run. Start with `goals/execute.py`. It never prints, and never names an agent."""
