"""Reading cameras and plates, and writing results."""
