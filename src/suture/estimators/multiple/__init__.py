"""Multiple imputation of frames: options to a problem for the chains, and their draws to frames."""
