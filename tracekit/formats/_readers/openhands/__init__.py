"""OpenHands' events and evaluation output."""
