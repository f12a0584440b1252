"""What runs inside the application."""
