"""What a model can tell one patient beyond the risk. All of it works on encoded rows, each by itself."""
