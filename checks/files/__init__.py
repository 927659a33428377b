"""The files in a checkout: their kinds, fingerprints and links, and which of them checks wrote."""
