"""Which methods suit a table: imputers by hidden cells, and whole pipelines by held-out risks."""
