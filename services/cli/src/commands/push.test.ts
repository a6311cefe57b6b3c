import { CAPTURES_FOLDER } from '@podpath/engine/testing';
import { Command } from 'commander';
import { afterEach, expect, it, vi } from 'vitest';
import { registerPush } from './push.ts';

afterEach(() => {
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
  await expect(pushed).rejects.toThrow(/about 1,000 nodes.*podpath diagnose.*250000 JSON values/);
});
