import { expect, it } from 'vitest';
import { createLogger } from './logger.ts';
import { createSecretBox, MissingEncryptionKey } from './secrets.ts';

const sealed = createSecretBox(['old key']).seal('hunter2', 'row 1');

it('opens what an older key sealed', () => {
  expect(sealed).not.toContain('hunter2');
  expect(createSecretBox(['new key', 'old key']).open(sealed, 'row 1')).toBe('hunter2');
});

it('refuses another row, and says when the key is gone', () => {
  expect(() => createSecretBox(['old key']).open(sealed, 'row 2')).toThrow();
  expect(() => createSecretBox(['new key']).open(sealed, 'row 1')).toThrow(MissingEncryptionKey);
  expect(() => createSecretBox([]).seal('hunter2', 'row 1')).toThrow(/PODPATH_ENCRYPTION_KEYS/);
});

it("keeps a failed query's parameters out of the log", () => {
  let line = '';
  const err = Object.assign(new Error('Failed query: hunter2', { cause: new Error('disk full') }), {
    params: ['hunter2'],
  });
  createLogger('info', { write: (text) => (line = text) }).error({ err }, 'failed');
  expect(JSON.parse(line).err.message).toBe('disk full');
  expect(line).not.toContain('hunter2');
});
