"""The three tools over MCP's stdio transport. The daemon supplies the schemas and checks the arguments."""

from typing import Any

from mcp import MCPError, types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from gateway import __version__
from gateway.clients.client import AsyncClient
from gateway.clients.errors import WebwardError
from gateway.common.wire import Code


async def serve(client: AsyncClient, prefix: str) -> None:
    """Until stdin closes."""

    async def list_tools(_context: Any, _params: Any) -> types.ListToolsResult:
        try:
            tools = await client.tools()
        except WebwardError as error:
            raise MCPError(types.INTERNAL_ERROR, str(error)) from None
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=prefix + tool["name"],
                    description=tool["description"],
                    input_schema=tool["inputSchema"],
                    annotations=types.ToolAnnotations(read_only_hint=True, open_world_hint=True),
                )
                for tool in tools
            ]
        )

    async def call_tool(_context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            reply = await client.call(params.name.removeprefix(prefix), params.arguments or {})
        except WebwardError as error:
            if error.code == Code.INVALID_REQUEST:  # Such as an unknown tool, which MCP makes a protocol error.
                raise MCPError(types.INVALID_PARAMS, error.message) from None
            failure = types.TextContent(type="text", text=f"Failed ({error.code}): {error.message}")
            return types.CallToolResult(content=[failure], is_error=True)
        images = [
            types.ImageContent(type="image", data=page["image"]["data"], mime_type=page["image"]["mimeType"])
            for page in reply.data.get("pages", ())
            if "image" in page
        ]
        # No structured content: some hosts show only that where there is any.
        return types.CallToolResult(content=[types.TextContent(type="text", text=reply.text), *images], is_error=False)

    server = Server("webward", version=__version__, on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as (requests, replies):
        await server.run(requests, replies, server.create_initialization_options())
