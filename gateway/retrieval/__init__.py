"""The one retrieval engine: texts -> candidates -> signals -> scores -> passages that fit the reply."""
