"""What the site answered: what an answer is, who may have it, and what the owner is told."""
