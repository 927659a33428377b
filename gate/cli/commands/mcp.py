from gate.cli.app import Context

PANEL = "Agent clients"


def command(ctx: Context) -> None:
    """Serve the gate's tools to an agent client, over stdin and stdout. `setup` wires it."""
    from gate.mcp.server import serve
    from gate.service.calls import Service

    serve(Service(ctx.obj.cwd, ctx.obj.database))
