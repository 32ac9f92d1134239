"""Raw rows go down to counts: staging makes outcomes of them, and the ledger counts each once."""
