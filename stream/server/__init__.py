"""The service: its loop, its sockets and what it keeps of each sensor."""
