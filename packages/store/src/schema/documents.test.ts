import { expect, it } from 'vitest';
import { epochs } from './index.ts';

const read = (value: object) => epochs.epoch.mapFromDriverValue(value);

it('reads a document as it was stored, with what a newer release added', () => {
  const stored = { versions: { gpu: '1' }, added: true, node: 'a', at: 1 };
  expect(JSON.stringify(read(stored))).toBe(JSON.stringify(stored));
});

it('names the field of a document that is damaged', () => {
  expect(() => read({ node: 'a', at: 1, versions: { os: 7 } })).toThrow(
    'the database holds a damaged epoch.versions.os',
  );
});
