"""Read records, images and tables from files, and write files safely."""
