// The sessions of `podpath login`, one file for each service, so that none is ever sent to another address.
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';

function fileOf(url: string, env: NodeJS.ProcessEnv): string {
  const configHome = env.XDG_CONFIG_HOME || join(env.HOME || homedir(), '.config');
  return join(configHome, 'podpath', 'sessions', encodeURIComponent(url));
}

export function savedSession(url: string, env: NodeJS.ProcessEnv = process.env): string | undefined {
  const file = fileOf(url, env);
  return existsSync(file) ? readFileSync(file, 'utf8').trim() : undefined;
}

export function forgetSession(url: string): void {
  rmSync(fileOf(url, process.env), { force: true });
}

export function saveSession(url: string, secret: string): void {
  const file = fileOf(url, process.env);
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  // The mode applies only to a new file.
  forgetSession(url);
  writeFileSync(file, `${secret}\n`, { mode: 0o600, flag: 'wx' });
}
