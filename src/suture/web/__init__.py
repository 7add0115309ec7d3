"""The HTTP server of `suture serve`: a bedside page and a JSON API."""
