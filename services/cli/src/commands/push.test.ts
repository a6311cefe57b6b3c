import { CAPTURES_FOLDER } from '@podpath/engine/testing';
import { Command } from 'commander';
import { afterEach, expect, it, vi } from 'vitest';
import { registerPush } from './push.ts';

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
  vi.unstubAllGlobals();
});

it('says what to do with a capture that is too large', async () => {
  const problem = { code: 'body-too-large', detail: 'The limit is 250000 JSON values.' };
  vi.stubEnv('PODPATH_TOKEN', 'token');
  vi.stubGlobal('fetch', async () => Response.json(problem, { status: 413 }));
  const program = new Command();
  registerPush(program);
  const pushed = program.parseAsync(['push', `${CAPTURES_FOLDER}/routes-lost`], { from: 'user' });
  await expect(pushed).rejects.toThrow(/too large to push.*Reporters.*250000 JSON values/);
});

it('shows its progress once it has taken a while', async () => {
  let now = Date.now();
  vi.spyOn(Date, 'now').mockImplementation(() => {
    now += 3000;
    return now;
  });
  const [progress] = ['error', 'log'].map((method) => vi.spyOn(console, method).mockImplementation(() => {}));
  vi.stubEnv('PODPATH_TOKEN', 'token');
  vi.stubGlobal('fetch', async () => Response.json({ nextReportSeconds: 25 }));
  const program = new Command();
  registerPush(program);
  await program.parseAsync(['push', `${CAPTURES_FOLDER}/routes-lost`], { from: 'user' });
  expect(progress.mock.calls[0][0]).toMatch(/^Read 1 of \d nodes; about \d+ s to go$/);
});
