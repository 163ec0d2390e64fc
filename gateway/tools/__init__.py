"""The three tools: their arguments, their flow, and the text that a model reads."""
