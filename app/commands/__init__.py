"""The subcommands. `cli.py` imports each module only when it is needed."""
