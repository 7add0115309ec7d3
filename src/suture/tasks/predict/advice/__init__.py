"""What a model can tell one patient beyond the risk. Each encoded row is handled independently."""
