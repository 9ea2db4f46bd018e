"""Pictures of characters, for the command and for reports. The only user of Pillow."""
