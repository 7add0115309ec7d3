"""One folder a command: its run, what only it computes, and its words and pages."""
