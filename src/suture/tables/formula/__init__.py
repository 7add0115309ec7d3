"""Model formulas as data: parsed against a list of what is allowed, and never run as code."""
