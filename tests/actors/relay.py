"""Pass connections from one loopback port to another, until killed."""

import asyncio
import contextlib
import sys


async def copy(reader, writer):
    with contextlib.suppress(OSError), contextlib.closing(writer):
        while chunk := await reader.read(1 << 20):
            writer.write(chunk)
            await writer.drain()


async def main(listen_port, server_port):
    async def connect(from_client, to_client):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", server_port)
        await asyncio.gather(copy(from_client, to_server), copy(from_server, to_client))

    await (await asyncio.start_server(connect, "127.0.0.1", listen_port)).serve_forever()


if __name__ == "__main__":
    asyncio.run(main(*map(int, sys.argv[1:])))
