"""One reader for each format. `formats.FORMATS` lists them, and a worker imports each on first use."""
