"""`suture export`: an additive model as one page that needs no server."""
