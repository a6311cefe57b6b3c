import { setImmediate as aMoment } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { ChunkRequests } from './chunk-requests.ts';

it('holds a report back until the reporter that was asked first has sent the chunk', async () => {
  const requests = new ChunkRequests();
  expect(await requests.waitForOthers('c', 'node-1', ['shared', 'own-1'])).toBe(false);
  const second = requests.waitForOthers('c', 'node-2', ['shared', 'own-2']);
  expect(await Promise.race([second, aMoment('waiting')])).toBe('waiting');
  requests.stored('c', ['shared']);
  expect(await Promise.race([second, aMoment('waiting')])).toBe(true);
});

it('never waits for the same reporter, or for another cluster', async () => {
  const requests = new ChunkRequests();
  await requests.waitForOthers('c', 'node-1', ['shared']);
  expect(await requests.waitForOthers('c', 'node-1', ['shared'])).toBe(false);
  expect(await requests.waitForOthers('other', 'node-2', ['shared'])).toBe(false);
});
