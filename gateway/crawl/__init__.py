"""Collections: reads all the pages of a site under one URL, and keeps them in the library."""
