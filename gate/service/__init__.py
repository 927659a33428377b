"""What the MCP server and the JSON API share: typed requests, the table of operations, and runs that outlast a call."""
