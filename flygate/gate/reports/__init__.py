"""What `Gate` tells an operator, as plain data. All workers' reports are put together, so these wait for storage."""
