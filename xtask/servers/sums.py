"""An MCP server over HTTP, on the protocol's own SDK. Usage: sums.py PORT"""

import sys

from mcp.server import MCPServer

server = MCPServer("sums", version="1.4.0")


@server.tool()
def add(a: int, b: int) -> int:
    """Adds two numbers."""
    return a + b


server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
