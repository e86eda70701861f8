"""Reading users' files: historian exports through `files`, small tables with text through `table`."""
