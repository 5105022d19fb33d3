"""The one engine: the loop, a step, verification, the guard, retries and parallel work. It never prints."""
