"""Bottom-up evidence: a picture goes in, arrays come out."""
