// Encrypts channel secrets at rest, with AES-256-GCM. A sealed value reads `v1.KEY_ID.NONCE.TAG.CIPHERTEXT`.
import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from 'node:crypto';

const CIPHER = 'aes-256-gcm';
const CIPHER_OPTIONS = { authTagLength: 16 };

export interface Keyring {
  /** What every value sealed with the newest key starts with. */
  currentPrefix: string;
  /** `owner` is authenticated with the value, so a row copied to another owner does not open. */
  seal(plaintext: string, owner: string): string;
  open(sealed: string, owner: string): string;
}

export class UnreadableSecret extends Error {
  constructor() {
    super("No key in PODPATH_ENCRYPTION_KEYS opens this channel's secrets. Restore the key, or set the secrets again.");
  }
}

function deriveKey(secret: string): { prefix: string; key: Buffer } {
  const derive = (purpose: string, length: number): Buffer =>
    Buffer.from(hkdfSync('sha256', secret, 'podpath', purpose, length));
  return { prefix: `v1.${derive('key id', 6).toString('hex')}.`, key: derive('channel secrets', 32) };
}

/** `secrets` come newest first. The first one seals; any of them opens. */
export function createKeyring(secrets: readonly string[]): Keyring {
  const keys = secrets.map(deriveKey);
  const [current] = keys;
  if (!current) throw new Error('PODPATH_ENCRYPTION_KEYS must hold at least one key');

  return {
    currentPrefix: current.prefix,

    seal(plaintext, owner) {
      const nonce = randomBytes(12);
      const cipher = createCipheriv(CIPHER, current.key, nonce, CIPHER_OPTIONS).setAAD(Buffer.from(owner));
      const ciphertext = Buffer.concat([cipher.update(plaintext), cipher.final()]);
      const parts = [nonce, cipher.getAuthTag(), ciphertext];
      return current.prefix + parts.map((part) => part.toString('base64url')).join('.');
    },

    open(sealed, owner) {
      const match = keys.find(({ prefix }) => sealed.startsWith(prefix));
      const parts = sealed.split('.').slice(2);
      const [nonce, tag, ciphertext] = parts.map((part) => Buffer.from(part, 'base64url'));
      if (!match || !nonce || !tag || !ciphertext) throw new UnreadableSecret();
      try {
        const decipher = createDecipheriv(CIPHER, match.key, nonce, CIPHER_OPTIONS);
        decipher.setAAD(Buffer.from(owner)).setAuthTag(tag);
        return Buffer.concat([decipher.update(ciphertext), decipher.final()]).toString();
      } catch {
        throw new UnreadableSecret();
      }
    },
  };
}
