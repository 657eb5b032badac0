"""Worker processes: starting, confining, watching and stopping them."""
