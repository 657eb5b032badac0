"""Keeping users' text as text, wherever it is shown."""


def for_terminal(text: str) -> str:
    """One line, with control characters spelt out so that none can move the cursor."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
