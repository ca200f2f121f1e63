"""Password guessing: a client that keeps failing to sign in must wait, at that door only."""
