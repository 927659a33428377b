"""The JSON API and the board, on a loopback address."""
