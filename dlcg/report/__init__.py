"""How results are shown: in a terminal, as Markdown, as data and as a web page."""
