"""A REDCap data dictionary, as declarations about the columns of its project's exports."""
