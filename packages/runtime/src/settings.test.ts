import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { readSettings, serviceUrl } from './settings.ts';

it('takes an empty value as unset, and trims the rest', () => {
  const settings = readSettings({ PORT: '', HOST: '::1\n', PODPATH_ALLOW_PRIVATE_WEBHOOKS: 'TRUE' });
  expect(settings.allowPrivateWebhooks).toBe(true);
  expect(serviceUrl(settings)).toBe('http://[::1]:8787');
  expect(serviceUrl(readSettings({ PODPATH_PUBLIC_URL: 'https://podpath.example/' }))).toBe('https://podpath.example');
});

it.each([
  ['PORT', '80a', 'a whole number from 0 to 65535'],
  ['PORT', '70000', 'a whole number from 0 to 65535'],
  ['HOST', 'http://here', 'an IP address or a host name'],
  ['DATABASE_URL', 'mysql://u:hunter2@db/x', 'a postgres:// URL'],
  ['REDIS_URL', 'localhost:6379', 'a redis:// or rediss:// URL'],
  ['PODPATH_PUBLIC_URL', 'podpath.example', 'an http:// or https:// URL'],
  ['PODPATH_ADMIN_KEY', 'hunter2', 'at least 24 characters long'],
  ['PODPATH_ENCRYPTION_KEYS', `${'k'.repeat(32)},hunter2`, 'a comma-separated list of keys'],
  ['PODPATH_ALLOW_PRIVATE_WEBHOOKS', 'maybe', 'true or false'],
  ['PODPATH_LOG_LEVEL', 'loud', 'debug, info, warn, error or silent'],
])('says what %s should be instead of %s, without quoting it', (name, value, expected) => {
  expect(() => readSettings({ [name]: value })).toThrow(`${name} should be ${expected}`);
  expect(() => readSettings({ [name]: value })).not.toThrow(value);
});

it('names every bad setting at once', () => {
  expect(() => readSettings({ PORT: 'x', PODPATH_KEY_RATE: '0' })).toThrow(/PORT should.*PODPATH_KEY_RATE should/);
});

it('reads no setting that the manual lacks', () => {
  const read: string[] = [];
  readSettings(new Proxy({}, { get: (_, name) => void read.push(String(name)) }));
  const manual = readFileSync(new URL('../../../docs/settings.md', import.meta.url), 'utf8');
  expect(read).toContain('PORT');
  expect(read.filter((name) => !manual.includes(`\`${name}\``))).toEqual([]);
});
