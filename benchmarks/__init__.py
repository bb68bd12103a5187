"""Speed, memory and accuracy measurements. They take long, so they are not tests."""
