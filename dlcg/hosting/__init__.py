"""Running a contest from a git repository: previews, official results and audits."""
