import { freePort, type LaunchOptions, launch, type Running } from './process.ts';
import { program } from './requirements.ts';

export interface Redis {
  url: string;
  port: number;
  pid(): number;
  /** Nothing is saved, so it starts again empty. */
  stop(): Promise<void>;
  start(): Promise<void>;
  signal(signal: NodeJS.Signals): void;
}

/** A server of the test's own, on loopback. Declare the program `redis-server`. */
export async function startRedis({
  prefix,
  flags = [],
}: Pick<LaunchOptions, 'prefix'> & { flags?: string[] } = {}): Promise<Redis> {
  const port = await freePort();
  let server: Running;

  async function start(): Promise<void> {
    server = launch([program('redis-server'), '--bind', '127.0.0.1', '--port', String(port), '--save', '', ...flags], {
      prefix,
    });
    await server.waitForOutput(/Ready to accept connections/);
  }

  async function stop(): Promise<void> {
    await server.stop();
  }

  await start();
  return {
    url: `redis://127.0.0.1:${port}`,
    port,
    pid: () => server.pid,
    start,
    stop,
    signal: (signal) => server.signal(signal),
  };
}
