"""Opening the projects that earlier releases saved, one format at a time."""
