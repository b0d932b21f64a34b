"""Files and hub data sets as records, and records as rows. Nothing here knows a benchmark."""
