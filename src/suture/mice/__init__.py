"""Multiple imputation by chained equations, and the pooling of its estimates."""
