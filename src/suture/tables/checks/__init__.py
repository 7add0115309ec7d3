"""Values that must not be learnt from as they are."""
