"""A published risk on a cohort: its inputs imputed, its figures pooled, and its updates."""
