"""The original FlyGateDemo's study, for its fly and ours."""
