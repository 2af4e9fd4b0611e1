"""Users' files to Arrow tables and back."""
