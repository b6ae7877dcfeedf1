"""One reader for each file format. `readers.rows` picks among them."""
