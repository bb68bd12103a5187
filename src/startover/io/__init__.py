"""Reading and writing files: tables, tensors and images."""
