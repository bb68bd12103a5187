"""The method `discover`, as pure functions over features and labels."""
