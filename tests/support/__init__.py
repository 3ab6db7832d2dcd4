"""What the tests share."""

PASSWORD = "correct horse battery staple"
