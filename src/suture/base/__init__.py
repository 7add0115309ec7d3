"""What every layer needs: errors, array types, storable states, progress and safe output files."""
