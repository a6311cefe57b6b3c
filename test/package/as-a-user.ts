import { execFileSync } from 'node:child_process';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { launch, type Running } from '../support/process.ts';

export const ROOT = join(import.meta.dirname, '../..');
// A first `npm start` downloads every dependency, at whatever speed the registry gives.
const INSTALL_LIMIT_MS = 10 * 60_000;

export interface Shell {
  folder: string;
  /** Put before each command, to run it as another user. */
  prefix?: string[];
  /** The folder of the Node to use. */
  node?: string;
  env?: Record<string, string>;
}

/** The machine's own environment, for its package mirror, less what npm and the test runner added to it. */
function environmentOf({ node = dirname(process.execPath), env }: Shell): Record<string, string | undefined> {
  const own = /^(npm_|VITEST|PODPATH_TEST_|NODE_ENV$|NODE$|CI$|INIT_CWD$|DATABASE_URL$|REDIS_URL$)/;
  const kept = Object.entries(process.env).filter(([name]) => !own.test(name));
  const registry = execFileSync('npm', ['config', 'get', 'registry'], { encoding: 'utf8' }).trim();
  return {
    ...Object.fromEntries(kept),
    PATH: `${node}:/usr/local/bin:/usr/bin:/bin`,
    NO_COLOR: '1',
    npm_config_registry: registry,
    npm_config_prefer_offline: 'true',
    ...env,
  };
}

export function start(shell: Shell, command: string): Running {
  const prefix = [...(shell.prefix ?? []), 'env', '-C', shell.folder];
  return launch(['sh', '-c', `exec ${command}`], { prefix, env: environmentOf(shell) });
}

export async function run(shell: Shell, command: string, code = 0): Promise<string> {
  const running = start(shell, command);
  expect(await running.exited, `${command}\n${running.output().slice(-6000)}`).toBe(code);
  return running.output();
}

/** Waits for a starting service, checks that it serves its pages, and stops it. Returns what it printed. */
export async function expectToServe(service: Running): Promise<string> {
  try {
    const [, url] = await service.waitForOutput(/listening on (\S+)/, INSTALL_LIMIT_MS);
    expect((await fetch(`${url}/readyz`)).status).toBe(200);
    const script = /<script type="module"[^>]* src="([^"]+)"/.exec(await (await fetch(url)).text())?.[1];
    expect((await fetch(`${url}${script}`)).headers.get('content-type')).toContain('javascript');
    expect(await (await fetch(`${url}/docs/rules/tunnel-blocked`)).text()).toContain('tunnel-blocked');
  } finally {
    await service.stop();
  }
  return service.output();
}
