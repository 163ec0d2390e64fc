"""What a reply shows of stored documents: a slice, a section, the matches of a text, or the answer to a question."""
