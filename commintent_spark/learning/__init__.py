"""What the two rankers share: fitting trees to shortlists, the guard, and reasons."""
