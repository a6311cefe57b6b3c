// What a user gets from a clone, a tarball and a git URL. The last three install the latest commit, not the work tree.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { captureFolder } from '../e2e/support.ts';
import { unprivileged } from '../support/postgres.ts';
import { scratchFolder } from '../support/process.ts';
import { describeWith, FULL, TOOLS_DIR } from '../support/requirements.ts';
import { expectToServe, ROOT, run, type Shell, start } from './as-a-user.ts';

const SLOW_MS = 40 * 60_000;
const NODE_24 = `${TOOLS_DIR}-node24/bin`;
const NOBODY = 65_534;

it('keeps download addresses out of the lock file', () => {
  expect(readFileSync(join(ROOT, 'package-lock.json'), 'utf8')).not.toMatch(/"resolved": "https?:/);
});

it.each(['--version', 'status --help', `diagnose ${captureFolder('host-gw')}`])(
  'loads no server for `podpath %s`',
  async (args) => {
    const folder = scratchFolder('loads');
    const hook = `export function resolve(specifier, context, next) {
    if (/^(hono|@hono|drizzle-orm|postgres|bullmq|ioredis|pino|@electric-sql|@kubernetes)/.test(specifier)) throw new Error(specifier);
    return next(specifier, context);
  }`;
    writeFileSync(join(folder, 'hook.mjs'), hook);
    writeFileSync(
      join(folder, 'register.mjs'),
      "(await import('node:module')).register('./hook.mjs', import.meta.url);",
    );
    const podpath = `node --import ./register.mjs ${ROOT}/dist/podpath.js`;
    expect(await run({ folder }, `${podpath} ${args}`)).not.toBe('');
    expect(await run({ folder }, `${podpath} migrate`, 2)).toMatch(/pino|drizzle-orm/);
  },
);

async function expectInstallFrom(source: string): Promise<void> {
  const shell = { folder: scratchFolder('install'), env: { PORT: '0' } };
  writeFileSync(join(shell.folder, 'package.json'), '{}');
  await run(shell, `npm install ${source}`);
  expect(await run(shell, `npx podpath diagnose ${captureFolder('multicloud')}`, 1)).toContain('endpoint-unreachable');
  await expectToServe(start(shell, 'node_modules/.bin/podpath serve'));
}

/** As `nobody` where the tests run as root. */
async function freshClone(node?: string): Promise<Shell> {
  const home = scratchFolder('home');
  await run({ folder: home }, `git clone --quiet --no-hardlinks ${ROOT} podpath`);
  if (process.getuid?.() === 0) await run({ folder: home }, `chown -R ${NOBODY}:${NOBODY} .`);
  return { folder: join(home, 'podpath'), prefix: unprivileged([]), node, env: { HOME: home, PORT: '0' } };
}

async function expectToStart(clone: Shell): Promise<void> {
  expect(await expectToServe(start(clone, 'npm start'))).toMatch(/Admin key[\s\S]*Next/);
  expect(await expectToServe(start(clone, 'npm start'))).not.toContain('Admin key (');
  expect(await run(clone, 'git status --porcelain')).toBe('');
}

if (FULL) {
  describeWith({ programs: ['git'] }, 'the package', () => {
    it('installs from a git URL', () => expectInstallFrom(`git+file://${ROOT}`), SLOW_MS);

    it('installs from a tarball', { timeout: SLOW_MS }, async () => {
      const clone = await freshClone();
      await expectToStart(clone);
      const tarball = (await run(clone, 'npm pack --silent')).match(/^podpath-\S+\.tgz$/m)?.[0];
      await expectInstallFrom(join(clone.folder, tarball));
    });
  });

  describe('a fresh clone on Node 24, as a user who is not root', () => {
    it('starts and passes its tests', { timeout: SLOW_MS }, async (test) => {
      test.skip(!existsSync(NODE_24) && !process.env.CI, 'needs Node 24: run .ci/install');
      const clone = await freshClone(NODE_24);
      expect(await run(clone, 'node --version')).toMatch(/^v24\./);
      await expectToStart(clone);
      expect(await run(clone, 'npm test')).toContain('needs root');
    });
  });
}
