"""What a track must supply, and one window of any track run with no league."""
