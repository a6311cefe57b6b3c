import { expect, it } from 'vitest';
import { createKeyring, UnreadableSecret } from './keyring.ts';

const old = createKeyring(['old key']);
const rotated = createKeyring(['new key', 'old key']);

it('seals with the newest key and opens with any', () => {
  expect(rotated.open(old.seal('hush', 'org'), 'org')).toBe('hush');
  expect(createKeyring(['new key']).open(rotated.seal('hush', 'org'), 'org')).toBe('hush');
  expect(() => old.open(rotated.seal('hush', 'org'), 'org')).toThrow(/PODPATH_ENCRYPTION_KEYS/);
});

it('never seals a value the same way twice', () => {
  expect(old.seal('hush', 'org')).not.toBe(old.seal('hush', 'org'));
});

it("refuses a damaged value, and another owner's", () => {
  const sealed = old.seal('hush hush', 'org');
  expect(() => old.open(sealed.slice(0, -4), 'org')).toThrow(UnreadableSecret);
  expect(() => old.open(sealed, 'other')).toThrow(UnreadableSecret);
});
