"""What the server keeps or reads on disk: the upload cache, and datasets under the operator's roots."""
