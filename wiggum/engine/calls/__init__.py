"""Getting an answer from an agent: one call, retries, fallback agents, and one-shot questions."""
