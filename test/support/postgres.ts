import { chownSync, rmSync } from 'node:fs';
import { freePort, type LaunchOptions, launch, type Running, scratchFolder } from './process.ts';
import { program } from './requirements.ts';

const NOBODY = 65_534;
const IS_ROOT = process.getuid?.() === 0;

export interface PostgresOptions extends Pick<LaunchOptions, 'prefix'> {
  /** Server settings. `fsync` is off unless this turns it on. */
  settings?: Record<string, string>;
}

export interface Postgres {
  url: string;
  port: number;
  pid(): number;
  /** Stops the server and keeps its data. SIGQUIT is a crash. */
  stop(signal?: NodeJS.Signals): Promise<void>;
  start(): Promise<void>;
  close(): Promise<void>;
}

/** Postgres and PgBouncer refuse to run as root. */
export function unprivileged(argv: string[]): string[] {
  return IS_ROOT ? ['setpriv', `--reuid=${NOBODY}`, `--regid=${NOBODY}`, '--clear-groups', ...argv] : argv;
}

/** A server of the test's own, on loopback. Declare the programs `initdb` and `postgres`. */
export async function startPostgres({ prefix, settings }: PostgresOptions = {}): Promise<Postgres> {
  const folder = scratchFolder('postgres');
  if (IS_ROOT) chownSync(folder, NOBODY, NOBODY);
  const flags = ['--username=podpath', '--auth=trust', '--no-sync', '--encoding=UTF8', '--locale=C'];
  const init = launch(unprivileged([program('initdb'), '-D', folder, ...flags]));
  if ((await init.exited) !== 0) throw new Error(`initdb failed:\n${init.output()}`);

  const port = await freePort();
  const config = { port, listen_addresses: '127.0.0.1', unix_socket_directories: '', fsync: 'off', ...settings };
  const options = Object.entries(config).map(([name, value]) => `--${name}=${value}`);
  let server: Running;

  async function start(): Promise<void> {
    server = launch(unprivileged([program('postgres'), '-D', folder, ...options]), { prefix });
    await server.waitForOutput(/ready to accept connections/);
  }

  async function stop(signal: NodeJS.Signals = 'SIGINT'): Promise<void> {
    await server.stop(signal);
  }

  async function close(): Promise<void> {
    await stop();
    rmSync(folder, { recursive: true, force: true });
  }

  await start();
  return { url: `postgres://podpath@127.0.0.1:${port}/postgres`, port, pid: () => server.pid, start, stop, close };
}
