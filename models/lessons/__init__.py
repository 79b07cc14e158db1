"""What a person's examples teach the live recognizer."""
