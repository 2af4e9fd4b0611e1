"""A pretrained encoder that classifies texts or pairs of texts, and its fine-tuning."""
