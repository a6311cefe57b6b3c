import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const START_LIMIT_MS = 120_000;
const KEPT_OUTPUT = 1024 * 1024;

export interface LaunchOptions {
  /** Put before the program, such as `nsenter …` to run it in a network namespace. */
  prefix?: string[];
  /** The whole environment, besides PATH. */
  env?: Record<string, string | undefined>;
}

export interface Running {
  pid: number;
  /** The end of what it wrote to stdout and stderr. */
  output(): string;
  /** Its exit code, or null if a signal ended it. */
  exited: Promise<number | null>;
  signal(signal: NodeJS.Signals): void;
  stop(signal?: NodeJS.Signals): Promise<number | null>;
  /** Resolves when its output matches, and fails with that output if it ends first. */
  waitForOutput(pattern: RegExp, limitMs?: number): Promise<RegExpExecArray>;
}

export function launch(argv: string[], { prefix = [], env }: LaunchOptions = {}): Running {
  const [command = '', ...args] = [...prefix, ...argv];
  // A prefix may fork, so it gets a process group of its own, and signals go to that group.
  const detached = prefix.length > 0;
  const child = spawn(command, args, {
    detached,
    cwd: tmpdir(),
    env: { PATH: process.env.PATH, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const pid = child.pid ?? Number.NaN;
  let output = '';
  let running = true;
  const keep = (data: Buffer | Error): void => {
    output = (output + data).slice(-KEPT_OUTPUT);
  };
  child.on('error', keep);
  for (const stream of [child.stdout, child.stderr]) stream.on('data', keep);
  const exited = new Promise<number | null>((resolve) => child.on('close', resolve)).finally(() => {
    running = false;
  });

  function signal(name: NodeJS.Signals): void {
    try {
      if (running) process.kill(detached ? -pid : pid, name);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
    }
  }

  async function waitForOutput(pattern: RegExp, limitMs = START_LIMIT_MS): Promise<RegExpExecArray> {
    for (const deadline = Date.now() + limitMs; ; await new Promise((resolve) => setTimeout(resolve, 25))) {
      const match = pattern.exec(output);
      if (match) return match;
      if (running && Date.now() < deadline) continue;
      signal('SIGKILL');
      throw new Error(`${argv.join(' ')} never printed ${pattern}:\n${output}`);
    }
  }

  function stop(name: NodeJS.Signals = 'SIGTERM'): Promise<number | null> {
    signal(name);
    signal('SIGCONT');
    return exited;
  }

  return { pid, output: () => output, exited, signal, stop, waitForOutput };
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** A folder that goes when this process ends, even if it is killed: that closes the pipe on which a shell waits. */
export function scratchFolder(name: string): string {
  const folder = mkdtempSync(join(tmpdir(), `podpath-${name}-`));
  const janitor = spawn('sh', ['-c', 'read -r _; sleep 1; rm -rf -- "$0"', folder], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  janitor.unref();
  (janitor.stdin as Socket).unref();
  return folder;
}
