"""The devices that trace paths, and the scheduler that drives them."""
