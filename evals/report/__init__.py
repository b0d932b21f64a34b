"""What a run shows: statistics, a recommendation, a terminal table, a page, and exports."""
