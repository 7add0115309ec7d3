"""The sections that several pages share."""
