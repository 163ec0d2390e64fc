"""Questions to all kept pages: the search index, its two workers, and the daemon's handle on them."""
