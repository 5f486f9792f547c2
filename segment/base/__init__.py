"""What every layer uses: errors, arrays, wording, files, threads, and the page that a model shows."""
