"""`startover review`: a local page for looking at a result and correcting it."""
