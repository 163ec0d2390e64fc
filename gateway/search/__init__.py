"""Web search. `searcher` sends a query to a provider, and `providers/` knows each provider's wire format."""
