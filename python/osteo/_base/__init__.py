"""What every layer needs: argument checks, arrays, files, reports, wording, jobs and threads."""
