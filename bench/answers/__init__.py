"""How often a reply holds the answer to a question, through the socket of a real daemon."""
