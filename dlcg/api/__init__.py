"""What dlcg does, as calls. The command line parses their arguments and prints their answers."""
