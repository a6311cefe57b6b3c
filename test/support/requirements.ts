import { existsSync, readdirSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { describe, it } from 'vitest';

/** Whether this is `npm run test:full`, which adds the slow cases. */
export const FULL = process.env.PODPATH_TEST_FULL === 'true';

/** Where `.ci/install` puts the programs from conda-forge. */
export const TOOLS_DIR = process.env.PODPATH_TOOLS_DIR ?? '/opt/podpath-tools';

const DEBIAN_POSTGRES = '/usr/lib/postgresql';

function searchPath(): string[] {
  const postgres = existsSync(DEBIAN_POSTGRES) ? readdirSync(DEBIAN_POSTGRES) : [];
  return [
    ...(process.env.PATH ?? '').split(delimiter),
    '/usr/sbin',
    ...postgres.map((version) => join(DEBIAN_POSTGRES, version, 'bin')),
    join(TOOLS_DIR, 'bin'),
  ];
}

/** The full path of a program, if it is installed. */
export function locate(name: string): string | undefined {
  return searchPath()
    .map((folder) => join(folder, name))
    .find(existsSync);
}

/** The full path of a program that the suite has declared with `describeWith`. */
export function program(name: string): string {
  const path = locate(name);
  if (!path) throw new Error(`${name} is not installed; .ci/install installs it`);
  return path;
}

export interface Requirements {
  root?: boolean;
  programs?: string[];
}

/** A suite that needs root or programs. Without them it says what it skipped; in CI it fails instead. */
export function describeWith(needs: Requirements, title: string, suite: () => void): void {
  const missing = (needs.programs ?? []).filter((name) => !locate(name));
  if (needs.root && process.getuid?.() !== 0) missing.unshift('root');
  if (missing.length === 0) {
    describe(title, suite);
    return;
  }
  const reason = `needs ${missing.join(', ')}: run .ci/install, and the tests, as root on Debian`;
  it(title, (test) => {
    if (process.env.CI) throw new Error(reason);
    test.skip(reason);
  });
}
