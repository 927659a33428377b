"""Gets accepted work into its target, and proves that it is there."""
