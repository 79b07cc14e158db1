"""What a model knows as facts: its clusters, a ledger of episodes, and the steps that can be undone."""
