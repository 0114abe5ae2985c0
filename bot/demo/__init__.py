"""`factory demo`: a sample project, a scripted model, and a local run on them."""
