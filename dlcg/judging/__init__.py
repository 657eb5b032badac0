"""The trusted side: taking entries to a verdict, alone or many at once. No torch."""
