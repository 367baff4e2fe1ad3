"""The events under systematic shifts. `of_file` reads one file, and `joining` puts the files together."""
