"""What tests share: small characters, oracles, and the scripts that record results."""
