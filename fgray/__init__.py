"""Study and catch synthetic news on Ray."""
