"""The judge: normalisation, reflexes, client records and the decision. No ASGI."""
