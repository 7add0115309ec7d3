"""The papers' imputers."""
