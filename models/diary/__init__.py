"""Who did what, when and for how long, worked out from the occurrences in the ledger."""
