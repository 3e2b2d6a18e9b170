"""From clicks in file order to sessions."""
