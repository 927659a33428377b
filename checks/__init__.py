"""Can a check run honestly in this folder, and what happened? No Git, no ledger, no printing."""
