import { createHash, randomBytes } from 'node:crypto';

/** Keys and tokens are long and random, so a plain SHA-256 is enough to store them by. */
export function hashSecret(secret: string | Buffer): string {
  return createHash('sha256').update(secret).digest('hex');
}

/** The prefix lets people and secret scanners tell an API key, a cluster token and a session apart. */
export function makeSecret(prefix: 'ppk' | 'ppt' | 'pps'): { secret: string; hash: string; hint: string } {
  const secret = `${prefix}_${randomBytes(24).toString('hex')}`;
  return { secret, hash: hashSecret(secret), hint: secret.slice(0, 10) };
}
