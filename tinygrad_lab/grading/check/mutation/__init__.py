"""Find the holes in an exercise's cases, by trying wrong answers that are made mechanically."""
