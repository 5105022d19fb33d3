"""Counts the words in a text."""


def words(text: str) -> list[str]:
    return text.split()
