"""Merges accepted changesets into their target branch, and proves that they arrived.

Two questions have one answer each. Has this landed: `proof.delivery.delivery_status`. What is its base:
`gate.work.base`. Call those; do not use ancestry or the ledger's status in their place.
"""
