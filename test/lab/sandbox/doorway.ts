// A socket stays in the namespace that it was made in, whoever holds it. So a helper inside makes sockets and hands
// them over, and the test can talk to servers there, or be one, with no link between that network and this machine's.
import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, createServer, type Server, type Socket } from 'node:net';
import { pipeline } from 'node:stream';
import type { Namespace } from './namespace.ts';

const HELPER = `
  const net = require('node:net');
  process.on('message', ({ id, action, host, port }) => {
    const handOver = () => process.send({ id }, made, () => action === 'listen' && made.close());
    const made = action === 'listen' ? net.createServer().listen(port, host, handOver) : net.connect(port, host, handOver);
    made.on('error', (error) => process.send({ id, error: error.message }));
  });`;

interface Reply {
  id: number;
  error?: string;
}

export class Doorway {
  private readonly helper: ChildProcess;
  private readonly servers: Server[] = [];
  private readonly sockets = new Set<Socket>();
  private requests = 0;

  constructor(namespace: Namespace) {
    this.helper = namespace.launch([process.execPath, '-e', HELPER], {}, ['ignore', 'ignore', 'inherit', 'ipc']);
    this.helper.on('message', (reply: Reply, handle) => this.helper.emit(`reply ${reply.id}`, reply, handle));
  }

  /** Makes a server of this process listen inside the namespace. */
  async listen(server: Server, host: string, port: number): Promise<void> {
    await this.serve(server.listen(await this.ask<Server>('listen', host, port)));
  }

  /** A free port on this machine's loopback that leads to a server in the namespace. The client must speak first. */
  async forward(host: string, port: number): Promise<number> {
    const server = createServer({ noDelay: true }, (outside) => {
      outside.on('error', () => outside.destroy());
      this.ask<Socket>('connect', host, port).then(
        (inside) => pipeline(outside, inside.setNoDelay(), outside, () => inside.destroy()),
        () => outside.destroy(),
      );
    });
    await this.serve(server.listen(0, '127.0.0.1'));
    return (server.address() as AddressInfo).port;
  }

  close(): void {
    for (const server of this.servers) server.close();
    for (const socket of this.sockets) socket.destroy();
  }

  private async serve(server: Server): Promise<void> {
    this.servers.push(server);
    server.on('connection', (socket) => {
      this.sockets.add(socket);
      socket.on('close', () => this.sockets.delete(socket));
    });
    await once(server, 'listening');
  }

  private async ask<Handle>(action: 'listen' | 'connect', host: string, port: number): Promise<Handle> {
    const id = this.requests++;
    const [reply, handle] = await new Promise<[Reply, Handle]>((resolve, reject) => {
      this.helper.once(`reply ${id}`, (...answer: [Reply, Handle]) => resolve(answer));
      this.helper.send({ id, action, host, port }, (error) => error && reject(error));
    });
    if (reply.error) throw new Error(reply.error);
    return handle;
  }
}
