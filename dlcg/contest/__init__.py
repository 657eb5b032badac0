"""The game itself: courses, entries, verdicts, results and standings. No torch."""
