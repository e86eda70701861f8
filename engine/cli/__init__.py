"""The subcommands of `fluewise`."""
