"""Access logs: read, replay, learn from and anonymize them."""
