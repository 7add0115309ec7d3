"""`suture validate` of a column of risks, or of a typed equation, in place of a saved model."""
