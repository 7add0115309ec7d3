"""One function a command: read, run, write."""
