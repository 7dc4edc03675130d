"""Tables: decoding, column roles, validation, id coding and the upload cache."""
