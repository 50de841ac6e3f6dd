"""What makes the model files that rigmatte ships. The engine never imports it."""
