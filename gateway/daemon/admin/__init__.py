"""The operator's calls, which only the admin socket offers."""
