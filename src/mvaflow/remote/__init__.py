"""Files on servers: root:// and https://. fsspec and its clients are imported when one is read."""
