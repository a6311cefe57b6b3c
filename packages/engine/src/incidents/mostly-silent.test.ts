import { expect, it } from 'vitest';
import { capture } from '../testing/index.ts';
import { evaluate } from './evaluate.ts';

it('is not healthy while most reporters are stale, though each is still in its grace period', () => {
  const names = [...capture('upgrade-os-1-before').state().nodes.keys()];
  const statusWithout = (silent: string[]) => {
    const state = capture('upgrade-os-1-before').live().silentFor(silent, 150_000).state();
    return evaluate({ state, open: [] }).diagnosis.status;
  };
  expect([statusWithout(names.slice(0, 1)), statusWithout(names.slice(1))]).toEqual(['healthy', 'unknown']);
});
