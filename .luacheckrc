-- The scripts are checked as assembled, in the dialect that Redis runs.
std = "lua51"
read_globals = {"ARGV", "KEYS", "bit", "cjson", "cmsgpack", "redis", "struct"}
max_line_length = 100
-- An included part defines more than any one script uses.
ignore = {"211", "231"}
