"""Keeping the start of what an entry prints."""

import io
import sys

from dlcg.contest import limits


class Printed(io.TextIOBase):
    """Stands in for both standard streams, from the moment that it is made."""

    encoding = "utf-8"

    def __init__(self) -> None:
        self.text, self.listening = "", True
        self.buffer = sys.stdout.buffer
        sys.stdout = sys.stderr = self

    def write(self, text: str) -> int:
        if self.listening:
            kept = text[: max(0, limits.PRINTED_CHARS - len(self.text))]
            self.text += kept.encode(errors="replace").decode()[: len(kept)]
        return len(text)

    def fileno(self) -> int:
        return self.buffer.fileno()
