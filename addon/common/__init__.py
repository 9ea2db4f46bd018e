"""What every feature of the add-on is built on."""
