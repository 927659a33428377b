"""`accept`: decides whether a verified commit may land."""
