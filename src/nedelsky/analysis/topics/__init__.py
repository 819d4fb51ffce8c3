"""What the scores by topic add to the total: for the test, and for each person."""
