"""The engine carries out a run. Start with `loop.py` and `step.py`. It never prints, and never names an agent."""
