"""What callers may ask for, as plain records that check themselves."""
